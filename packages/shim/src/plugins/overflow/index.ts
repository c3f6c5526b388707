/**
 * Gives dsh's overflow code to the overflows that dsh would not recognize, so that it compacts: a refusal that proves
 * to be about size, and a reply that the window cut short. It also shortens a step that is too large by itself.
 */
import { setTimeout as sleep } from 'node:timers/promises'
import type { Hooks, Shared } from '../../host/child.ts'
import { isOutput } from '../../host/main-requests.ts'
import { perSession } from '../../host/memory.ts'
import { agentOf, automaticEngine, windowOf } from '../../host/services.ts'
import { guarded } from '../../host/stderr.ts'
import type { Action, Agent, Host, RequestError } from '../../host/types.ts'
import { routeName } from '../../options/route.ts'
import { OVERFLOW, withoutFalseOverflow } from '../../session/errors.ts'
import { tokensOf } from '../../session/size.ts'
import type { Chunk, Finish, LlmFailure, Request, Usage } from '../../session/types.ts'
import { cutByWindow, USELESS_REPLY_TOKENS } from './cut-short.ts'
import { type DshAction, Evidence } from './evidence.ts'
import { overflowNotice, waitingNotice } from './notices.ts'
import { outweighsHistory, shortenOversizedStep, shortenStep } from './shorten-step.ts'
import type { Tester } from './test-request.ts'

const RETRY: Action = { kind: 'retry' }
/** Results this many times the rest of the history are shortened before dsh compacts, which could free little. */
const DWARFS = 4
const RESEND_EVERY_MS = 5000

interface State {
  route?: string
  evidence: Evidence
  wasToldOfWindow?: boolean
  /** What has happened in the running step. `wasRecovered`: dsh has tried to compact. */
  step: { wasRecovered?: boolean; wasToldOfWait?: boolean }
}

function dshAction(action: Action, { retryPolicy }: RequestError): DshAction {
  if (action?.kind !== 'retry') return 'gives-up'
  return retryPolicy?.mode === 'always' ? 'retries-for-ever' : 'retries'
}

export function overflow(host: Host, { chat, mainRequests }: Shared, tester: Tester): Hooks {
  const stateOf = perSession<State>(host, () => ({ evidence: new Evidence(), step: {} }))
  const provenByRoute = new Map<string, Set<string>>()

  /** What one route has answered and refused says nothing of another. */
  function stateFor(request: Request): State {
    const state = stateOf(request.sessionId)
    const route = routeName(request)
    if (state.route === route) return state
    if (!provenByRoute.has(route)) provenByRoute.set(route, new Set())
    return Object.assign(state, { route, evidence: new Evidence(provenByRoute.get(route)), wasToldOfWindow: false })
  }

  function provesOverflow(request: Request, failure: LlmFailure, hadOutput: boolean): boolean {
    const state = stateFor(request)
    const tokens = tokensOf(request)
    const answeredTokens = state.evidence.largestTokens
    if (!state.evidence.addRefusal({ failure, tokens, hadOutput })) return false
    if (state.wasToldOfWindow) return true
    state.wasToldOfWindow = true
    const density = mainRequests.density(request.sessionId, request)
    chat.notify(request.sessionId, overflowNotice(request, failure, tokens * density, answeredTokens * density))
    return true
  }

  async function finishFor(request: Request, given: Finish, hadOutput: boolean, usage?: Usage): Promise<Finish> {
    const { evidence, step } = stateFor(request)
    if (given.failure === undefined && given.kind !== 'max-tokens') {
      evidence.addAnswer(tokensOf(request))
      return given
    }
    const window = (await windowOf(host, request)) ?? Infinity
    const finish = withoutFalseOverflow(given, request, usage, window)
    if (!automaticEngine(host, agentOf(host, request.sessionId))) return finish

    const { failure } = finish
    if (failure !== undefined) {
      if (finish.kind !== 'error' || failure.code === OVERFLOW) return finish
      if (!provesOverflow(request, failure, hadOutput)) return finish
      return { kind: 'error', failure: { ...failure, code: OVERFLOW } }
    }
    // Where a compaction has not helped, a cut reply stands, unless it is of no use.
    const stands = step.wasRecovered && (usage?.outputTokens ?? 0) >= USELESS_REPLY_TOKENS
    if (finish.kind === 'max-tokens' && !stands && cutByWindow(request, usage, window)) {
      return { kind: 'error', failure: { code: OVERFLOW, message: 'the window has no room left for a reply' } }
    }
    evidence.addAnswer(tokensOf(request))
    return finish
  }

  async function* watch(request: Request, stream: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    let usage: Usage | undefined
    let hadOutput = false
    for await (const chunk of stream) {
      if (chunk.type === 'usage') usage = chunk.usage
      if (isOutput(chunk)) hadOutput = true
      if (chunk.type !== 'finish') yield chunk
      else {
        const reason = await guarded(() => finishFor(request, chunk.reason, hadOutput, usage))
        yield { ...chunk, reason: reason ?? chunk.reason }
      }
    }
  }

  /** Where dsh's own retries leave the evidence short, this sends the requests that are missing. */
  async function gatherEvidence(error: RequestError, next: () => Promise<Action>): Promise<Action> {
    const { id } = error.agent.session
    const { evidence, step } = stateOf(id)
    const action = await next()
    const need = evidence.nextNeed(dshAction(action, error))
    if (need === undefined || error.signal.aborted) return action
    if (need === 'wait') {
      if (!step.wasToldOfWait) chat.notify(id, waitingNotice(error.failure))
      step.wasToldOfWait = true
      return sleep(RESEND_EVERY_MS, RETRY, { signal: error.signal }).catch(() => undefined)
    }
    if (need === 'resend') return RETRY
    const wasAnswered = (await guarded(() => tester.send(id, 'in-doubt'))) === true
    evidence.addTest(wasAnswered)
    return wasAnswered ? RETRY : action
  }

  /** dsh gives its overflow code to some other errors too, so the route must answer the request without the results. */
  async function shortenIfOver(factor: number, agent: Agent): Promise<boolean> {
    const { session } = agent
    if (!outweighsHistory(session, factor, stateOf(session.id).evidence.largestTokens)) return false
    if ((await tester.send(session.id, 'known')) === false) return false
    return shortenStep(host, agent)
  }

  async function recover({ agent, signal }: RequestError, next: () => Promise<Action>): Promise<Action> {
    if (await guarded(() => shortenIfOver(DWARFS, agent))) return RETRY
    stateOf(agent.session.id).step.wasRecovered = true
    const action = await next()
    if (action?.kind === 'retry' || signal.aborted) return action
    return (await guarded(() => shortenIfOver(1, agent))) ? RETRY : action
  }

  return {
    mainReply: watch,
    beforeStep: ({ agent }) => shortenOversizedStep(host, agent),
    requestError(error, next) {
      if (!automaticEngine(host, error.agent)) return next()
      return error.failure.code === OVERFLOW ? recover(error, next) : gatherEvidence(error, next)
    },
    event({ id }, { type }) {
      if (type !== 'step/end') return
      const state = stateOf(id)
      state.evidence.endStep()
      state.step = {}
    },
  }
}
