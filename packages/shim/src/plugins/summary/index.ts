/** Answers dsh's summary request with the outcome of a compaction, and tells the user what dsh made of it. */
import { failureNotice, modelFreeNotice, type Notice, rerouteNotice, summaryLine } from './notices.ts'
import { waitingNotice } from '../../chat/progress.ts'
import { ReplyAssembler, type StreamedReply } from './assembler.ts'
import { causeOf, CAUSES, PREFIX } from './causes.ts'
import { compact, type Outside, type Report } from './loop.ts'
import { loggedError } from './logged-error.ts'
import type { Chunk, Finish, Request } from '../../session/types.ts'
import { totalUsage } from '../../session/usage.ts'
import { expectationOf } from '../../judge/expectation.ts'
import { judge } from '../../judge/index.ts'
import { announce, showRow } from '../../host/chat.ts'
import { sender } from './own-requests.ts'
import { guarded, type Mount, print } from '../../host/mount.ts'
import { prepare } from './prepare.ts'
import { replay } from '../../dsh/replay.ts'
import type { SessionState } from '../../dsh/sessions.ts'
import { testRoute } from '../../host/test-route.ts'

/** The shortest time for which hosted providers keep a prefix. */
const CACHE_LIFETIME_MS = 5 * 60_000
const NOTICEABLE_WAIT_MS = 2000

const noSummary = (message: string): Finish => ({ kind: 'error', failure: { code: 'NO_SUMMARY', message } })

/** A failure that no other request would have avoided goes to dsh as it came, so that dsh's own recovery runs. */
function finishOf({ outcome, attempts }: Report): Finish {
  if (outcome !== 'failed') return { kind: 'stop' }
  const { kind, error } = attempts.at(-1)?.failure ?? {}
  if (error === undefined || !['not-ours', 'denied', 'passing'].includes(kind ?? ''))
    return noSummary(loggedError(attempts, false))
  return { kind: error.code === 'ABORTED' ? 'aborted' : 'error', failure: error }
}

/** dsh asks under pressure at every step. The answer to a try that falls into a pause, if this one does. */
function skip({ compactions, step }: SessionState): string | undefined {
  if (!compactions.maySkip || step.isLastChance || !compactions.takePause()) return undefined
  return loggedError(compactions.streak.attempts, true)
}

function outsideFor(mount: Mount, { sessionId }: Request, { rows }: SessionState): Outside {
  const { llm } = mount.host
  rows.forget('waiting')
  return {
    send: sender(llm),
    canGoOn: () => testRoute(mount, sessionId, 'known'),
    waiting(attempts, waitMs) {
      if (waitMs < NOTICEABLE_WAIT_MS) return
      announce(mount, sessionId, 'waiting', waitingNotice(attempts), 'success')
    },
  }
}

async function answer(mount: Mount, options: Request): Promise<StreamedReply> {
  const state = mount.sessions.of(options.sessionId)
  const skipped = skip(state)
  if (skipped) return { content: [], finish: noSummary(skipped) }

  const cacheWasWarm = Date.now() - (state.gauge.on(options)?.at ?? 0) < CACHE_LIFETIME_MS
  const job = await prepare(mount, { ...options }, state)
  const report = await compact(job, outsideFor(mount, options, state))
  state.compactions.add(report, job)
  if (report.outcome === 'summary') {
    mount.routes.learn(report.attempts, cacheWasWarm)
    // dsh logs the route that it finds on its own object after the call.
    Reflect.set(options, 'provider', report.author.provider)
    Reflect.set(options, 'model', report.author.model)
  }
  if (!state.compactions.running) tell(mount, options.sessionId, state, report)
  const usage = totalUsage(report.attempts.map((attempt) => attempt.usage))
  return { content: report.outcome === 'failed' ? [] : report.checkpoint, usage, finish: finishOf(report) }
}

/** After a fault in the shim's own code, dsh's request goes as it is. Its reply is judged all the same. */
async function judged(request: Request, stream: AsyncIterable<Chunk>): Promise<StreamedReply> {
  const assembler = new ReplyAssembler(request.maxTokens)
  for await (const chunk of stream) assembler.push(chunk)
  const { reply } = assembler
  if (reply.finish.failure !== undefined) return reply
  const verdict = judge(reply, expectationOf(request))
  if (verdict.ok) return { ...reply, content: verdict.content }
  return { content: [], finish: noSummary(`${PREFIX}the history is kept, because ${CAUSES[verdict.cause].reason}.`) }
}

/** @param options - the caller's own object. */
export async function* summarize(
  mount: Mount,
  options: Request,
  next: () => AsyncIterable<Chunk>,
): AsyncIterable<Chunk> {
  const reply = await guarded(() => answer(mount, options))
  if (reply === undefined) return yield* replay(await judged(options, next()))
  // The patched summarizer retries a failed request that still has the field, and the retries have been made.
  Reflect.deleteProperty(options, 'toolChoice')
  yield* replay(reply)
}

/** Renders a report, once: a line on stderr, and a row in the chat for what the user should know. */
function tell(mount: Mount, sessionId: string | undefined, state: SessionState, { outcome, attempts }: Report): void {
  const say = (notice: Notice | undefined, kind: string | false): void => {
    if (notice === undefined) return
    print(notice.join(' '))
    if (kind) showRow(mount, sessionId, kind, notice)
  }
  if (outcome === 'summary') {
    for (const { fix } of Object.values(CAUSES)) state.rows.forget(fix)
    if (!mount.settings.quiet) print(summaryLine(attempts))
    return say(rerouteNotice(attempts), 'reroute')
  }
  // One row for one cause, whatever comes of it.
  const { fix } = causeOf(attempts)
  if (outcome === 'model-free') return say(modelFreeNotice(attempts), fix)

  const { kind, cause, error } = attempts.at(-1)?.failure ?? {}
  if (error?.code === 'ABORTED') return
  // dsh answers a failed /compact with a fixed sentence. After an overflow, the turn's own error tells.
  if (state.compactions.running?.manual) state.rows.forget(fix)
  // Too little history to compact is no fault, and stock dsh says nothing of it either.
  else if (cause === 'not-smaller') return
  const needsTheUser = state.compactions.running?.manual || (!state.step.isLastChance && kind !== 'passing')
  say(failureNotice(attempts, mount.settings), needsTheUser && fix)
}

/** Only now is it known whether dsh took the checkpoint. */
export function compactionEnded(mount: Mount, sessionId: string, error: string | undefined): void {
  const state = mount.sessions.of(sessionId)
  const report = state.compactions.running?.report
  if (report && report.outcome !== 'failed' && error !== undefined) print(`dsh kept the history: ${error}`)
  else if (report) tell(mount, sessionId, state, report)
}
