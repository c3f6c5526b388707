/** The plugin: it listens, and hands each request to the one mount that serves its session. */
import type { Context } from '@deepseek-ai/cordis'
import { optionsNotice } from './plugins/summary/notices.ts'
import type { Chunk, Request } from './session/types.ts'
import { asksForToolCall } from './judge/expectation.ts'
import type { Config } from './options/config.ts'
import { forRoute } from './options/route.ts'
import { supportsToolChoice } from './plugins/tool-choice/detect.ts'
import { gate } from './plugins/tool-choice/gate.ts'
import { showRow } from './host/chat.ts'
import { registerCommand } from './plugins/command/index.ts'
import { isInFlight } from './plugins/summary/own-requests.ts'
import { type Host, isInPreset } from './host/types.ts'
import { isMainRequest, watchMain } from './plugins/overflow/index.ts'
import { createMount, guarded, type Mount, print } from './host/mount.ts'
import { handOverRecalls } from './plugins/recall/command.ts'
import { offerRecall } from './plugins/recall/tool.ts'
import { aroundRecovery } from './dsh/recovery.ts'
import { registerRestore } from './plugins/restore/index.ts'
import { shortenOversizedStep } from './plugins/overflow/shorten-step.ts'
import { compactionEnded, summarize } from './plugins/summary/index.ts'
import { relievePressure } from './plugins/small-window/index.ts'

export const name = 'tool-choice'
export const inject: string[] = ['llm']

/** Asks every mount in the process for its claim on a request. An event leaves nothing behind when a mount unloads. */
const CLAIM = 'dsh-tool-choice/claim'

type Next = () => AsyncIterable<Chunk>

interface Claim {
  /** The highest rank handles the request; among equals, the latest mount. */
  rank: number
  mount?: Mount
  /** Undefined lets the request pass. */
  handle(next: Next): AsyncIterable<Chunk> | undefined
}

type Listening = Host<{ [CLAIM](request: Partial<Request>, claims: Claim[]): void }>

function winnerFor(host: Listening, request: Partial<Request>): Claim | undefined {
  const claims: Claim[] = []
  host.emit(CLAIM, request, claims)
  return claims.toSorted((a, b) => a.rank - b.rank).at(-1)
}

/** Another plugin's call with `toolChoice: 'none'`. Its reply is the caller's to judge, so it streams through. */
function polyfill({ host, settings, routes }: Mount, request: Request): AsyncIterable<Chunk> | undefined {
  const { lesson } = routes.recall(request)
  const carriesNone =
    Boolean(request.tools?.length) &&
    supportsToolChoice(host.llm, request) &&
    forRoute(settings.strategy, request) !== 'gate' &&
    !('none' in lesson && !lesson.none)
  return carriesNone ? undefined : host.llm.stream(gate(request, { toolResultMaxChars: settings.toolResultMaxChars }))
}

function handle(mount: Mount, request: Request, next: Next): AsyncIterable<Chunk> | undefined {
  if (request.purpose !== 'compaction') return polyfill(mount, request)
  if (request.toolChoice !== 'none' && asksForToolCall(request)) return undefined
  return summarize(mount, request, next)
}

export function apply(ctx: Context, config?: Config): void {
  const host = ctx as unknown as Listening
  const mount = createMount(host, config)
  const inPreset = isInPreset(ctx)
  // A row with options outranks a bare one, such as the bundle's; then a preset's outranks the host's.
  const rank = (Object.keys(config ?? {}).length > 0 ? 3 : 1) + (inPreset ? 1 : 0)
  const ownerOf = (sessionId: string | undefined): Mount | undefined => winnerFor(host, { sessionId })?.mount
  const serves = (sessionId: string | undefined): boolean => ownerOf(sessionId) === mount
  const ignored = optionsNotice(mount)
  if (ignored) print(ignored.join(' '))

  const claim = (partial: Partial<Request>, claims: Claim[]): void => {
    const request = partial as Request
    if (request.purpose === 'compaction' && isInFlight(request)) {
      claims.push({ rank: Infinity, handle: () => undefined })
    } else if (!inPreset || mount.sessions.serves(request.sessionId)) {
      claims.push({ rank, mount, handle: (next) => handle(mount, request, next) })
    } else if (request.purpose !== 'compaction') {
      // A plugin that asks for `none` gets it from any mount, but never with another preset's options.
      claims.push({ rank: 0, handle: () => polyfill(createMount(host, {}), request) })
    }
  }
  host.on(CLAIM, claim, { global: true })

  host.on(
    'llm/stream',
    (request, next) => {
      if (request.purpose !== 'compaction' && request.toolChoice !== 'none') {
        return isMainRequest(request) && serves(request.sessionId) ? watchMain(mount, request, next()) : next()
      }
      return winnerFor(host, request)?.handle(next) ?? next()
    },
    // First in line, so that other listeners see each attempt once and never the request that it replaces.
    { global: true, prepend: true },
  )

  // A session can leave a preset. Each of its events releases it, and the next listener takes it back if it has not.
  if (inPreset) host.on('session/event', ({ id }) => mount.sessions.release(id), { global: true })

  // The rest is not global: in a preset, dsh delivers the events of that preset's sessions only.
  host.on('session/event', ({ id }, event) => {
    void guarded(() => {
      if (event.type === 'compaction/end') compactionEnded(mount, id, event.data?.error)
      mount.sessions.observe(id, event)
      if (event.type === 'step/start' && ignored && serves(id)) showRow(mount, id, 'options', ignored)
    })
  })
  host.on('session/disposed', ({ id }) => mount.sessions.forget(id))
  host.on(
    'agent/pre-step',
    async ({ agent, signal }, next) => {
      if (!serves(agent.session.id)) return next()
      await guarded(() => shortenOversizedStep(host, agent))
      await guarded(() => relievePressure(mount, agent, signal))
      return next()
    },
    // Ahead of dsh's trigger, which would compact everything else in vain where one step is too large.
    { prepend: true },
  )
  host.on(
    'agent/request-error',
    (error, next) => (serves(error.agent.session.id) ? aroundRecovery(mount, error, next) : next()),
    // dsh's overflow recovery listens here too, and must run inside this listener.
    { prepend: true },
  )
  registerRestore(mount, serves)
  handOverRecalls(host, serves)
  registerCommand(host, ownerOf)
  offerRecall(host, ownerOf)
}
