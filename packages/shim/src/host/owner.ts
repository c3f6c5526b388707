/** Decides which mount serves a session, where the shim is mounted more than once. */
import { BoundedMap } from './memory.ts'
import type { Claim, Host } from './types.ts'

/** dsh tags a preset's context with a private symbol. Its accessor is in a package that a plugin cannot import. */
function isInPreset(host: object): boolean {
  for (let layer: object | null = host; layer !== null; layer = Object.getPrototypeOf(layer) as object | null) {
    if (Object.getOwnPropertySymbols(layer).some((symbol) => symbol.description === 'dsh.scope')) return true
  }
  return false
}

/** dsh delivers to a preset the events of that preset's sessions only, and a session can leave its preset. */
function sessionsOfPreset(host: Host): ReadonlyMap<string, true> {
  const sessions = new BoundedMap<string, true>()
  host.on('session/event', ({ id }) => void sessions.delete(id), { global: true })
  host.on('session/event', ({ id }) => void sessions.set(id, true))
  return sessions
}

/** A row with options outranks a bare one, such as the bundle's. Then a preset's outranks the host's. */
export function claimSessions(host: Host, mount: object, hasOptions: boolean): void {
  const presetSessions = isInPreset(host) ? sessionsOfPreset(host) : undefined
  const rank = (hasOptions ? 2 : 0) + (presetSessions ? 1 : 0)
  const claim = (sessionId: string | undefined, claims: Claim[]): void => {
    if (presetSessions === undefined || presetSessions.has(sessionId ?? '')) claims.push({ rank, mount })
  }
  host.on('dsh-tool-choice/owner', claim, { global: true })
}

/** The highest rank wins, and among equals the latest mount. */
export function ownerOf<Mount>(host: Host, sessionId: string | undefined): Mount | undefined {
  const claims: Claim[] = []
  host.emit('dsh-tool-choice/owner', sessionId, claims)
  return claims.toSorted((a, b) => a.rank - b.rank).at(-1)?.mount as Mount | undefined
}
