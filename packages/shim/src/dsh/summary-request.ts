/** Answers dsh's summary request with the outcome of a compaction, and tells the user what dsh made of it. */
import { failureNotice, modelFreeNotice, type Notice, rerouteNotice, summaryLine } from '../chat/notices.ts'
import type { StreamedReply } from '../compaction/assembler.ts'
import { causeOf, CAUSES } from '../compaction/causes.ts'
import { compact, type Report } from '../compaction/compact.ts'
import { loggedError } from '../compaction/logged-error.ts'
import { standingAfter } from '../compaction/streak.ts'
import type { Chunk, Finish, Request } from '../conversation/types.ts'
import { totalUsage } from '../conversation/usage.ts'
import { showRow } from './chat.ts'
import { sender } from './flight.ts'
import { guarded, type Mount, print } from './mount.ts'
import { prepare } from './prepare.ts'
import { replay } from './replay.ts'
import type { SessionState } from './sessions.ts'

/** The shortest time for which hosted providers keep a prefix. */
const CACHE_LIFETIME_MS = 5 * 60_000

const noSummary = (message: string): Finish => ({ kind: 'error', failure: { code: 'NO_SUMMARY', message } })

/** A failure that no other request would have avoided goes to dsh as it came, so that dsh's own recovery runs. */
function finishOf({ outcome, attempts }: Report): Finish {
  if (outcome !== 'failed') return { kind: 'stop' }
  const { kind, error } = attempts.at(-1)?.failure ?? {}
  if (error === undefined || (kind !== 'not-ours' && kind !== 'passing')) return noSummary(loggedError(attempts, false))
  return { kind: error.code === 'ABORTED' ? 'aborted' : 'error', failure: error }
}

async function answer(mount: Mount, options: Request): Promise<StreamedReply> {
  const state = mount.sessions.of(options.sessionId)
  if (state.standing.toSkip > 0 && !state.running?.manual && !state.overflow) {
    state.standing = { ...state.standing, toSkip: state.standing.toSkip - 1 }
    return { content: [], finish: noSummary(loggedError(state.standing.attempts, true)) }
  }

  const cacheWasWarm = Date.now() - (state.lastMain?.at ?? 0) < CACHE_LIFETIME_MS
  const job = await prepare(mount, { ...options }, state)
  const report = await compact(job, sender(mount.host.llm))
  const usage = totalUsage(report.attempts.map((attempt) => attempt.usage))
  state.standing = standingAfter(state.standing, report, job)
  if (report.outcome === 'summary') {
    mount.routes.learn(report.attempts, cacheWasWarm)
    // dsh logs the route that it finds on its own object after the call.
    Reflect.set(options, 'provider', report.author.provider)
    Reflect.set(options, 'model', report.author.model)
  }
  if (report.outcome === 'failed') state.unlogged = totalUsage([state.unlogged, usage])
  if (state.overflow) state.overflow.failed = report.outcome === 'failed' && job.hasNews ? report.attempts : undefined
  if (state.running) state.running.reports.push(report)
  else tell(mount, options.sessionId, state, report)
  return { content: report.outcome === 'failed' ? [] : report.checkpoint, usage, finish: finishOf(report) }
}

/** @param options - the caller's own object. */
export async function* summarize(
  mount: Mount,
  options: Request,
  next: () => AsyncIterable<Chunk>,
): AsyncIterable<Chunk> {
  const reply = await guarded(() => answer(mount, options))
  if (reply === undefined) return yield* next()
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
    for (const { fix } of Object.values(CAUSES)) state.told.delete(fix)
    if (!mount.settings.quiet) print(summaryLine(attempts))
    return say(rerouteNotice(attempts), 'reroute')
  }
  // One row for one cause, whatever comes of it.
  const { fix } = causeOf(attempts)
  if (outcome === 'model-free') return say(modelFreeNotice(attempts), fix)

  const { kind, cause, error } = attempts.at(-1)?.failure ?? {}
  if (error?.code === 'ABORTED') return
  // dsh answers a failed /compact with a fixed sentence. After an overflow, the turn's own error tells.
  if (state.running?.manual) state.told.delete(fix)
  const needsTheUser = state.running?.manual || (!state.overflow && kind !== 'passing' && cause !== 'not-smaller')
  say(failureNotice(attempts, mount.settings.lastResort), needsTheUser && fix)
}

/** Only now is it known whether dsh took the checkpoint. */
export function compactionEnded(mount: Mount, sessionId: string, error: string | undefined): void {
  const state = mount.sessions.of(sessionId)
  // A failure that dsh recovered from within the compaction is no news.
  const report = state.running?.reports.at(-1)
  if (report && report.outcome !== 'failed' && error !== undefined) print(`dsh kept the history: ${error}`)
  else if (report) tell(mount, sessionId, state, report)
  state.running = undefined
}
