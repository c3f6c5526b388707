/** The one file that touches Cordis: it listens, and routes each request to the mount that it belongs to. */
import type { Context } from '@deepseek-ai/cordis'
import { type Config, parseConfig } from './config.ts'
import { isIntercepted } from './interception.ts'
import type { SessionEvent } from './sessions.ts'
import { Shim } from './shim.ts'
import type { Chunk, Failure, Llm, Request } from './dsh/types.ts'

export const name = 'tool-choice'
export const inject: string[] = ['llm']

/** Asks every mount in the process for its claim on a request. An event leaves nothing behind when a mount unloads. */
const CLAIM_EVENT = 'dsh-tool-choice/claim'

interface Claim {
  /** The highest rank handles the request; among equals, the latest mount. */
  rank: number
  handle(): AsyncIterable<Chunk>
}

interface RequestError {
  agent?: { session?: { id: string } }
  failure?: Failure
}

/** The part of the context that is used here, in types that hold for every dsh release. */
interface Host {
  llm: Llm
  emit(event: typeof CLAIM_EVENT, request: Request, claims: Claim[]): void
  on(event: typeof CLAIM_EVENT, listener: (request: Request, claims: Claim[]) => void, options: object): void
  on(event: 'session/event', listener: (session: { id: string }, event: SessionEvent) => void): void
  on(
    event: 'agent/request-error',
    listener: (error: RequestError, next: () => unknown) => unknown,
    options: object,
  ): void
  on(
    event: 'llm/stream',
    listener: (request: Request, next: () => AsyncIterable<Chunk>) => AsyncIterable<Chunk>,
    options: object,
  ): void
}

/** dsh tags a preset's context with a private symbol. Its accessor is in a package that a plugin cannot import. */
function isInPreset(ctx: object): boolean {
  for (let layer: object | null = ctx; layer !== null; layer = Object.getPrototypeOf(layer) as object | null) {
    if (Object.getOwnPropertySymbols(layer).some((symbol) => symbol.description === 'dsh.scope')) return true
  }
  return false
}

export function apply(ctx: Context, config?: Config): void {
  const settings = parseConfig(config)
  const host = ctx as unknown as Host
  const print = (line: string): void => void process.stderr.write(`${line}\n`)
  const shim = new Shim(host.llm, settings, print)
  const inPreset = isInPreset(ctx)
  // A row with options outranks a bare one, such as the bundle's; then a preset's outranks the host's.
  const rank = (Object.keys(config ?? {}).length > 0 ? 3 : 1) + (inPreset ? 1 : 0)

  // Not global: in a preset, dsh delivers the events of that preset's sessions only.
  host.on('session/event', (session, event) => shim.sessions.observe(session.id, event))
  // dsh's overflow recovery listens here too, and compacts before it calls the next listener.
  host.on(
    'agent/request-error',
    ({ agent, failure }, next) => {
      if (agent?.session && failure) shim.sessions.observeFailure(agent.session.id, failure)
      return next()
    },
    { prepend: true },
  )

  const claim = (request: Request, claims: Claim[]): void => {
    const isCompaction = request.purpose === 'compaction'
    if (!inPreset || shim.sessions.has(request.sessionId)) {
      claims.push({ rank, handle: () => (isCompaction ? shim.compact(request) : shim.polyfill(request)) })
    } else if (!isCompaction) {
      // A plugin that asks for `none` gets it from any mount, but never with another preset's options.
      claims.push({ rank: 0, handle: () => new Shim(host.llm, parseConfig({}), print).polyfill(request) })
    }
  }
  host.on(CLAIM_EVENT, claim, { global: true })

  host.on(
    'llm/stream',
    (request, next) => {
      if (!isIntercepted(request)) return next()
      const claims: Claim[] = []
      host.emit(CLAIM_EVENT, request, claims)
      const winner = claims.toSorted((a, b) => a.rank - b.rank).at(-1)
      return winner?.handle() ?? next()
    },
    // First in line, so that other listeners see each attempt once and never the request that it replaces.
    { global: true, prepend: true },
  )
}
