/**
 * Has the summary written before dsh needs it, on a route that is known to bear that. It starts one a tail before the
 * trigger (timing.ts), holds it (preparation.ts), and at the trigger compacts the messages that it covers. `summary`
 * judges it, and adds the record then. guard.ts protects all other requests.
 */
import type { Hooks, Shared } from '../../host/child.ts'
import { perSession } from '../../host/memory.ts'
import { agentOf, automaticEngine, conversationOf, FIRST_FOR_ALL } from '../../host/services.ts'
import { guarded } from '../../host/stderr.ts'
import type { Agent, Host, Session, Step } from '../../host/types.ts'
import type { Ahead } from '../../options/config.ts'
import { forRoute } from '../../options/route.ts'
import type { Chunk, LogEvent, Request, Route } from '../../session/types.ts'
import type { SummaryReport, WrittenAhead } from '../summary/job.ts'
import { Guard } from './guard.ts'
import { AHEAD_TIP, barredLine, readyLine, wasLongWait } from './notices.ts'
import { Preparation } from './preparation.ts'
import { compactCovered, isTimeToPrepare } from './timing.ts'

/** DeepSeek's API answers requests in parallel. Without its cache, a summary would cost a whole history. */
const DEEPSEEK_API = 'deepseek-official'
/** By then a queued message has started its turn, and a headless run has ended. */
const IDLE_MS = 150

interface State {
  /** The summary for the next compaction, until dsh gets it. */
  preparation?: Preparation
  /** Each compaction has one at most. */
  hasStarted?: boolean
  idleTimer?: NodeJS.Timeout
}

function isCall(chunk: Chunk): boolean {
  return chunk.type === 'tool-call-delta' || (chunk.type === 'block-end' && chunk.block.type === 'tool-call')
}

export function ahead(host: Host, shared: Shared): { hooks: Hooks; writtenAhead: WrittenAhead } {
  const { settings, mainRequests } = shared
  const guard = new Guard(host, shared)
  const stateOf = perSession<State>(host, () => ({}))
  let isUnloaded = false

  async function aheadOn(route: Route, session: Session): Promise<Ahead> {
    const chosen = forRoute(settings.ahead, route)
    if (chosen !== undefined || route.provider !== DEEPSEEK_API) return chosen ?? false
    return (await conversationOf(host, session)).lastCacheHit(route) !== undefined
  }

  async function prepare(main: Request, moment: 'mid-turn' | 'between-turns'): Promise<void> {
    const state = stateOf(main.sessionId)
    const agent = agentOf(host, main.sessionId)
    const engine = automaticEngine(host, agent)
    // Most subagents end before they compact, and a fork would pay for its parent's history again.
    if (agent === undefined || engine === undefined || agent.session.header?.origin === 'subagent') return
    if (state.hasStarted || guard.isBarred(main.provider)) return
    const ahead = await aheadOn(main, agent.session)
    if (ahead !== true && ahead !== moment) return
    if (!(await isTimeToPrepare(host, agent, main, mainRequests.density(main.sessionId, main)))) return
    if (state.hasStarted || isUnloaded || guard.isBarred(main.provider)) return
    const isExclusive = ahead === 'between-turns'
    if (isExclusive && !guard.isIdle(main.provider)) return

    const preparation = new Preparation(engine, agent, main, isExclusive)
    state.preparation = preparation
    state.hasStarted = true
    guard.add(preparation)
  }

  /** A call shows that the turn goes on, and that the provider has read the request into its cache. */
  async function* prepareAtFirstCall(main: Request, reply: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    let hasCalled = false
    for await (const chunk of reply) {
      if (!hasCalled && isCall(chunk)) {
        hasCalled = true
        void guarded(() => prepare(main, 'mid-turn'))
      }
      yield chunk
    }
  }

  function prepareWhileIdle(session: Session): void {
    const route = session.requestHeader()?.config
    const main = route && mainRequests.lastAnswered(session.id, route)?.request
    if (main === undefined) return
    const start = (): void => void guarded(() => prepare(main, 'between-turns'))
    stateOf(session.id).idleTimer = setTimeout(start, IDLE_MS).unref()
  }

  function startAfresh(state: State): void {
    clearTimeout(state.idleTimer)
    state.preparation?.drop()
    delete state.preparation
    state.hasStarted = false
  }

  function observe(session: Session, { type, data }: LogEvent): void {
    const state = stateOf(session.id)
    if (type === 'turn/start' || type === 'compaction/start') clearTimeout(state.idleTimer)
    if (type === 'compaction/end' && data?.error === undefined) startAfresh(state)
    if (type !== 'turn/end') return
    if (data?.reason?.kind === 'aborted') state.preparation?.drop()
    if (data?.reason?.kind === 'completed') prepareWhileIdle(session)
  }

  async function beforeStep(step: Step): Promise<void> {
    const { id } = step.agent.session
    const { preparation } = stateOf(id)
    if (!preparation?.fits(step.agent)) return
    await compactCovered(host, step, preparation, mainRequests.density(id, preparation.route))
  }

  async function takePrepared(request: Request): Promise<SummaryReport | undefined> {
    const state = stateOf(request.sessionId)
    const { preparation } = state
    const agent = agentOf(host, request.sessionId)
    if (agent === undefined || !preparation?.fits(agent) || !preparation.covers(request)) return undefined
    await preparation.untilDone(request.signal)
    if (request.signal?.aborted) return undefined
    delete state.preparation
    return preparation.summary
  }

  async function statusLines(agent: Agent): Promise<string[]> {
    const { session } = agent
    const route = session.requestHeader()?.config
    const { preparation } = stateOf(session.id)
    if (route === undefined || !automaticEngine(host, agent)) return []
    if (preparation?.fits(agent)) return [readyLine(preparation)]
    if (guard.isBarred(route.provider)) return [barredLine(route.provider)]
    if (forRoute(settings.ahead, route) !== undefined || (await aheadOn(route, session))) return []
    return (await conversationOf(host, session)).compactions.some(wasLongWait) ? [AHEAD_TIP] : []
  }

  // The guard sees the requests of every session, and runs inside the dispatcher's hooks.
  host.on('llm/stream', (request, next) => guard.watch(request, next), FIRST_FOR_ALL)
  host.on('agent/request-error', ({ signal }, next) => guard.resendFor(signal) ?? next(), FIRST_FOR_ALL)
  host.on('session/disposed', ({ id }) => startAfresh(stateOf(id)), FIRST_FOR_ALL)
  // dsh does not exit while a request is under way.
  host.effect(() => () => {
    isUnloaded = true
    guard.dropAll()
  })

  const hooks: Hooks = {
    mainReply: prepareAtFirstCall,
    beforeStep,
    event: observe,
    status: async (agent) => ({ lines: await statusLines(agent) }),
  }
  return { hooks, writtenAhead: { preparing: (request) => guard.summaryOf(request), take: takePrepared } }
}
