/**
 * Answers dsh's summary request, and lets only a real summary through. It asks again by the table in
 * remedies.ts, adds the record, and writes the checkpoint itself when no model will and the task would end.
 */
import { fitsBesideRecord } from '../../checkpoint/assemble.ts'
import type { Hooks, Shared } from '../../host/child.ts'
import { perSession } from '../../host/memory.ts'
import { hasReached, triggerOf } from '../../host/pressure.ts'
import { agentOf, automaticEngine, conversationOf, llmError } from '../../host/services.ts'
import { guarded, PREFIX, print } from '../../host/stderr.ts'
import type { Action, Host, RequestError } from '../../host/types.ts'
import { asksForToolCall, expectationOf } from '../../judge/expectation.ts'
import { Conversation } from '../../session/conversation.ts'
import { OVERFLOW } from '../../session/errors.ts'
import type { Chunk, LlmFailure, Request } from '../../session/types.ts'
import type { Tester } from '../overflow/test-request.ts'
import { judgedOnly, refusal, replyFor } from './answer.ts'
import type { StreamedReply } from './ask/assembler.ts'
import { askAhead, compact } from './ask/loop.ts'
import { materialFor } from './ask/material.ts'
import { Pauses } from './ask/pauses.ts'
import { wordLimitFor } from './ask/request.ts'
import { RouteMemory } from './ask/route-memory.ts'
import { isOwnRequest, replay } from './ask/send.ts'
import type { Sources } from './ask/summarizers.ts'
import type { Attempt, Job, Occasion, Preparing, Report, WrittenAhead } from './job.ts'
import { loggedError } from './tell/logged-error.ts'
import { whyTurnEnded } from './tell/notices.ts'
import { reporter } from './tell/reporter.ts'
import { compactionStatus } from './tell/status.ts'

interface State {
  pauses: Pauses
  /** From dsh's `compaction/start` to its `compaction/end`, with its last report: dsh may recover and ask again. */
  running?: { isManual: boolean; ended?: { report: Report; occasion: Occasion } }
  overflow?: LlmFailure
  /** The attempts of the last compaction, if that failed in this step and had something to summarize. */
  failed?: readonly Attempt[]
}

/** After 0.2.1, dsh ends the turn if the compaction for a switch to a smaller model fails. */
async function isForModelSwitch(host: Host, { sessionId }: Request): Promise<boolean> {
  const agent = agentOf(host, sessionId)
  const route = (await conversationOf(host, agent?.session)).switchedTo()
  const start = agent && route && (await triggerOf(host, agent, route))?.start
  return agent !== undefined && start !== undefined && hasReached(host, agent, start.tokens)
}

async function occasionOf(host: Host, request: Request, { running, overflow }: State): Promise<Occasion> {
  if (running?.isManual) return 'manual'
  return overflow !== undefined || (await guarded(() => isForModelSwitch(host, request))) ? 'last-chance' : 'pressure'
}

export function summary(host: Host, shared: Shared, ahead: WrittenAhead, tester: Tester): Hooks {
  const { settings } = shared
  const memory = new RouteMemory()
  const tell = reporter(host, shared)
  const stateOf = perSession<State>(host, () => ({ pauses: new Pauses() }))

  async function jobFor(request: Request, occasion: Occasion): Promise<{ job: Job; sources: Sources }> {
    const { overflow, pauses } = stateOf(request.sessionId)
    const conversation = await guarded(() => conversationOf(host, agentOf(host, request.sessionId)?.session))
    const isAhead = occasion === 'ahead'
    const sources: Sources = {
      host,
      shared,
      memory,
      tester,
      conversation: conversation ?? new Conversation([]),
      isAhead,
    }
    const expectation = expectationOf(request)
    const takesText = expectation.kind !== 'json'
    const material = await materialFor(request, takesText, sources)
    const job: Job = {
      request,
      expectation,
      material,
      wordLimit: wordLimitFor(request, expectation, material, settings.summaryWords),
      occasion,
      overflow,
      lastResort: settings.lastResort && takesText,
      toolResultMaxChars: settings.toolResultMaxChars,
      streak: pauses.streak,
    }
    return { job, sources }
  }

  /** A summary written ahead is silent, and leaves no mark on the next compaction. A failing session gets none. */
  async function answerAhead(request: Request, preparing: Preparing): Promise<StreamedReply> {
    const isFailing = stateOf(request.sessionId).pauses.streak.tries > 0
    if (!preparing.admits(request) || isFailing) return refusal('nothing was sent')
    const { job, sources } = await jobFor(request, 'ahead')
    const report = await askAhead(job, sources)
    if (report === undefined) return refusal('no summary came')
    preparing.onSummary(report)
    return { content: report.summary, finish: { kind: 'stop' } }
  }

  /** @param options - the caller's own object. */
  async function answer(options: Request): Promise<StreamedReply> {
    const request = { ...options }
    const preparing = ahead.preparing(request)
    if (preparing !== undefined) return answerAhead(request, preparing)
    const state = stateOf(request.sessionId)
    const occasion = await occasionOf(host, request, state)
    const prepared = await ahead.take(request)
    if (prepared === undefined && occasion === 'pressure' && state.pauses.take()) {
      return refusal(loggedError(state.pauses.streak.attempts, true))
    }
    const { job, sources } = await jobFor(request, occasion)
    const isPrepared = prepared !== undefined && fitsBesideRecord(prepared.summary, job.material)
    const report = isPrepared ? prepared : await compact(job, sources)
    const ended = { report, occasion: isPrepared ? 'ahead' : occasion } as const
    state.pauses.add(report.attempts, job)
    state.failed = report.outcome === 'failed' && job.material.hasNews ? report.attempts : undefined
    if (state.running) state.running.ended = ended
    else tell(request.sessionId, report, ended.occasion)
    if (report.outcome === 'summary') {
      // dsh logs the route that it finds on its own object after the call.
      Reflect.set(options, 'provider', report.author.provider)
      Reflect.set(options, 'model', report.author.model)
    }
    return replyFor(report, job.material)
  }

  async function* stream(options: Request, next: () => AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    const reply = (await guarded(() => answer(options))) ?? (await judgedOnly(options, next()))
    // The patched summarizer retries a failed request that still has the field, and the retries have been made.
    Reflect.deleteProperty(options, 'toolChoice')
    yield* replay(reply)
  }

  /** If the turn ends all the same, its error says why. Where no compaction could have helped, it is the provider's own. */
  async function lastChance({ agent, failure, signal }: RequestError, next: () => Promise<Action>): Promise<Action> {
    const state = stateOf(agent.session.id)
    state.overflow = failure
    const action = await next().finally(() => delete state.overflow)
    if (action?.kind === 'retry' || signal.aborted || tester.wasRefused(agent.session.id)) return action
    throw await llmError(host, { ...failure, message: `${PREFIX}${whyTurnEnded(state.failed)} (${failure.message})` })
  }

  /** Only a compaction's end shows whether dsh took the checkpoint. */
  function endCompaction(sessionId: string, state: State, error: string | undefined): void {
    const ended = state.running?.ended
    delete state.running
    if (ended === undefined) return
    const { report, occasion } = ended
    if (report.outcome !== 'failed' && error !== undefined) print(`dsh kept the history: ${error}`)
    else tell(sessionId, report, occasion)
  }

  return {
    summary(request, next) {
      const isForUs = !isOwnRequest(request) && (request.toolChoice === 'none' || !asksForToolCall(request))
      return isForUs ? stream(request, next) : next()
    },
    requestError(error, next) {
      return error.failure.code === OVERFLOW && automaticEngine(host, error.agent) ? lastChance(error, next) : next()
    },
    event({ id }, { type, data }) {
      const state = stateOf(id)
      if (type === 'compaction/start') state.running = { isManual: data?.turn === null }
      if (type === 'compaction/end') endCompaction(id, state, data?.error)
      if (type === 'step/start') delete state.failed
      // The user may have fixed the cause.
      if (type === 'turn/start') state.pauses.endPause()
      if (type === 'model/selection') state.pauses.forgetFailures()
    },
    status: async ({ session }) => compactionStatus((await conversationOf(host, session)).compactions),
  }
}
