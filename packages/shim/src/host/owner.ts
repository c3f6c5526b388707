/** Decides which mount serves a session, where the shim is mounted more than once. */
import { BoundedMap } from './memory.ts'
import type { Host } from './types.ts'

/** Asks every mount in the process. An event leaves nothing behind when a mount unloads. */
const OWNER = 'dsh-tool-choice/owner'

interface Claim<Mount> {
  rank: number
  mount: Mount
}

type Listening<Mount> = Host<{ [OWNER](sessionId: string | undefined, claims: Claim<Mount>[]): void }>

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
export function claimSessions<Mount>(host: Host, mount: Mount, hasOptions: boolean): void {
  const presetSessions = isInPreset(host) ? sessionsOfPreset(host) : undefined
  const rank = (hasOptions ? 2 : 0) + (presetSessions ? 1 : 0)
  const claim = (sessionId: string | undefined, claims: Claim<Mount>[]): void => {
    if (presetSessions === undefined || presetSessions.has(sessionId ?? '')) claims.push({ rank, mount })
  }
  const listening = host as Listening<Mount>
  listening.on(OWNER, claim, { global: true })
}

/** The highest rank wins, and among equals the latest mount. */
export function ownerOf<Mount>(host: Host, sessionId: string | undefined): Mount | undefined {
  const claims: Claim<Mount>[] = []
  const listening = host as Listening<Mount>
  listening.emit(OWNER, sessionId, claims)
  return claims.toSorted((a, b) => a.rank - b.rank).at(-1)?.mount
}
