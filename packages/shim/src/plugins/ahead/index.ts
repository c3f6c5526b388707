/**
 * Has the summary written before dsh needs it, so that a compaction makes nobody wait. It prepares one from a tail
 * before the trigger (timing.ts), holds it (preparation.ts), and at the trigger compacts the messages that it covers.
 * `summary` judges it and adds the record then. Main requests come first (priority.ts).
 *
 * Hooks: `llm/stream`, `agent/pre-step`, `agent/request-error`, `session/event`, and the engine's `summarize`.
 */
import { setTimeout as sleep } from 'node:timers/promises'
import { isMainRequest } from '../../host/main-requests.ts'
import { agentOf, automaticEngine } from '../../host/services.ts'
import { perSession, type Shared } from '../../host/shared.ts'
import { compactSpan } from '../../host/span.ts'
import { guarded, printOnce } from '../../host/stderr.ts'
import type { Child } from '../../host/supervisor.ts'
import type { Agent, Host, Session, StatusPart, Step } from '../../host/types.ts'
import { routeName } from '../../options/route.ts'
import { isThrottling } from '../../session/errors.ts'
import { tokensOf } from '../../session/size.ts'
import type { Chunk, LogEvent, Request } from '../../session/types.ts'
import { PREPARED, type PreparingHost, type SummaryReport } from '../summary/prepared.ts'
import { Cycle, type Moment } from './cycle.ts'
import { Pauses } from './pauses.ts'
import { Preparation } from './preparation.ts'
import { HANG_UP_MS, Priority } from './priority.ts'
import { messagesToPrepare, spanToHandOver } from './timing.ts'

export const name = 'ahead'
export const optional: Child['optional'] = {
  feature: 'Writing summaries ahead',
  needs: ['sessions', 'log', 'tokenMeter', 'compaction.summarize', 'compaction.compactRegion'],
}

/** By then a queued message has started its turn, and a headless run has ended. */
const IDLE_MS = 150

const UNUSABLE_ENGINE =
  'Writing summaries ahead is off, because this compaction engine does not ask for one in a single request.'

interface State {
  cycle: Cycle
  pauses: Pauses
  idleTimer?: NodeJS.Timeout
  /** The main request that has just failed had a summary in its way. */
  wasBlocked?: boolean
  isEngineUnusable?: boolean
}

function wasThrottled({ reports }: Preparation): boolean {
  const error = reports.at(-1)?.attempts.at(-1)?.failure?.error
  return error !== undefined && isThrottling(error)
}

function untilAborted(signal: AbortSignal | undefined): Promise<unknown> {
  return new Promise((resolve) =>
    signal?.aborted ? resolve(undefined) : signal?.addEventListener('abort', resolve, { once: true }),
  )
}

export function apply(host: Host, { settings, serves, mainRequests }: Shared): void {
  if (!settings.ahead) return
  const priority = new Priority()
  const stateOf = perSession<State>(host, () => ({ cycle: new Cycle(), pauses: new Pauses() }))
  let isUnloaded = false

  async function prepare(main: Request, moment: Moment): Promise<void> {
    const state = stateOf(main.sessionId)
    const { cycle } = state
    const load = priority.loadOf(main)
    if (state.isEngineUnusable || !cycle.mayStart(moment)) return
    if (load.concurrency === 'serial' && (moment === 'mid-turn' || state.pauses.areTooShort)) return
    const agent = agentOf(host, main.sessionId)
    const engine = automaticEngine(host, agent)
    if (agent === undefined || engine?.summarize === undefined) return
    const messages = await messagesToPrepare(host, agent, main, mainRequests.density(main.sessionId, main))
    if (messages === undefined || isUnloaded || !cycle.mayStart(moment)) return

    const preparation = new Preparation(engine, agent, { ...main, messages })
    cycle.start(preparation, moment)
    if (moment === 'mid-turn') load.isFirstTry = false
    priority.add(preparation)
    await preparation.done
    state.isEngineUnusable = preparation.wasUnusable
    if (state.isEngineUnusable) printOnce(UNUSABLE_ENGINE)
    // A plan that allows one request at a time refuses the second.
    if (moment === 'mid-turn' && wasThrottled(preparation)) load.concurrency = 'serial'
  }

  /** A summary starts only once the main request is being answered, so that it never takes that one's place or cache. */
  function watch(request: Request, send: () => AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    const state = stateOf(request.sessionId)
    const { current } = state.cycle
    if (current !== undefined && routeName(current.main) !== routeName(request)) current.drop()
    state.wasBlocked = false
    const last = mainRequests.lastAnswered(request.sessionId, request)?.request
    const added = tokensOf(request) - (last === undefined ? 0 : tokensOf(last))
    // A request that has shrunk was compacted, and is read anew.
    return priority.watch(request, added < 0 ? tokensOf(request) : added, send, {
      onMayPrepare: () => void guarded(() => prepare(request, 'mid-turn')),
      onBlocked() {
        state.wasBlocked = true
      },
    })
  }

  function prepareWhileIdle(session: Session): void {
    const route = session.requestHeader()?.config
    const main = route && mainRequests.lastAnswered(session.id, route)?.request
    // A subagent that has ended its turn is seldom asked again.
    if (main === undefined || session.header?.origin === 'subagent') return
    stateOf(session.id).idleTimer = setTimeout(
      () => void guarded(() => prepare(main, 'between-turns')),
      IDLE_MS,
    ).unref()
  }

  function observe(session: Session, { type, data }: LogEvent): void {
    const { cycle, pauses, idleTimer } = stateOf(session.id)
    if (type === 'turn/start' || type === 'compaction/start') clearTimeout(idleTimer)
    if (type === 'turn/start') pauses.end(cycle.current?.isRunning === true)
    if (type === 'compaction/end' && data?.error === undefined) cycle.restart()
    if (type !== 'turn/end') return
    pauses.begin()
    if (data?.reason?.kind === 'aborted') cycle.current?.drop()
    if (data?.reason?.kind === 'completed' && serves(session.id)) prepareWhileIdle(session)
  }

  /** dsh's own span may reach a step further than the summary does, so the compaction is started here. */
  async function compactCovered({ agent, signal }: Step): Promise<void> {
    const { current } = stateOf(agent.session.id).cycle
    if (!current?.fits(agent.session.deriveMessages())) return
    const density = mainRequests.density(agent.session.id, current.main)
    const span = await spanToHandOver(host, agent, current.lastMessageId, density)
    await compactSpan(host, { agent, signal }, span)
  }

  async function offer(request: Request): Promise<SummaryReport | undefined> {
    const { cycle } = stateOf(request.sessionId)
    const { current } = cycle
    const messages = agentOf(host, request.sessionId)?.session.deriveMessages() ?? []
    if (!current?.fits(messages) || !current.covers(request)) {
      // The summary that dsh asks for now would have to queue behind it.
      current?.drop()
      return undefined
    }
    await Promise.race([current.done, untilAborted(request.signal)])
    const { summary } = current
    if (summary === undefined || request.signal?.aborted) return undefined
    cycle.handOver()
    return summary
  }

  async function status({ session }: Agent): Promise<StatusPart> {
    const { cycle } = stateOf(session.id)
    const route = session.requestHeader()?.config
    const isSerial = route !== undefined && priority.loadOf(route).concurrency === 'serial'
    return { lines: cycle.statusLines(cycle.current?.fits(session.deriveMessages()) === true, isSerial) }
  }

  host.on(
    'llm/stream',
    (request, next) => (isMainRequest(request) && serves(request.sessionId) ? watch(request, next) : next()),
    { global: true, prepend: true },
  )
  host.on(
    'agent/request-error',
    async ({ agent }, next) => {
      if (!stateOf(agent.session.id).wasBlocked) return next()
      await sleep(HANG_UP_MS)
      return { kind: 'retry' }
    },
    { prepend: true },
  )
  host.on(
    'agent/pre-step',
    async (step, next) => {
      if (serves(step.agent.session.id)) await guarded(() => compactCovered(step))
      return next()
    },
    { prepend: true },
  )
  host.on('session/event', (session, event) => void guarded(() => observe(session, event)))
  host.on('session/disposed', ({ id }) => stateOf(id).cycle.restart(), { global: true, prepend: true })
  const preparing = host as PreparingHost
  preparing.on(
    PREPARED,
    (request, offers) => {
      if (serves(request.sessionId)) offers.push(offer(request))
    },
    { global: true },
  )
  host.on(
    'dsh-tool-choice/status',
    (agent, parts) => {
      if (serves(agent.session.id) && automaticEngine(host, agent)?.summarize) parts.push(status(agent))
    },
    { global: true, prepend: true },
  )
  // dsh does not exit while a request is under way.
  host.effect(() => () => {
    isUnloaded = true
    priority.dropAll()
  })
}
