/** One compaction: ask each model until a summary comes, or until asking is of no more use. */
import { setTimeout as sleep } from 'node:timers/promises'
import { modelFreeCheckpoint } from '../../../checkpoint/model-free.ts'
import { withoutFalseOverflow } from '../../../session/errors.ts'
import { textOf } from '../../../session/messages.ts'
import type { Block } from '../../../session/types.ts'
import { tokensIn } from '../../../text/tokens.ts'
import { causeOf } from '../causes.ts'
import type { Attempt, Job, Report, Summarizer, SummaryReport } from '../job.ts'
import { waitingNotice } from '../tell/notices.ts'
import { assess } from './assess.ts'
import { firstAttempt, nextAttempt, type NextAttempt } from './next-attempt.ts'
import { buildRequest, keepsPrefix } from './request.ts'
import { sendOwnRequest } from './send.ts'
import { cachedSummarizerFor, type Sources, summarizersFor } from './summarizers.ts'

/** With the record and dsh's tail, a longer summary leaves the task little room. */
const MAX_WINDOW_SHARE = 1 / 4
const NOTICEABLE_WAIT_MS = 2000

async function askOnce(job: Job, summarizer: Summarizer, next: NextAttempt, { host }: Sources): Promise<Attempt> {
  const { plan, waitMs } = next
  const request = buildRequest(job, summarizer, plan)
  const startedAt = Date.now()
  const { sent, reply } = await sendOwnRequest(host.llm, request)
  const tookMs = Date.now() - startedAt
  const { usage } = reply
  const finish = withoutFalseOverflow(reply.finish, sent, usage, summarizer.windowTokens ?? Infinity)
  const outcome = assess({ summarizer, plan, built: request, sent, reply: { ...reply, finish } }, job)
  return { summarizer, plan, request, author: sent, usage, waitMs, tookMs, ...outcome }
}

const sizeOf = ({ summary }: Attempt): number => (summary === undefined ? Infinity : tokensIn(textOf(summary)))
const isTooLong = (attempt: Attempt, job: Job): boolean =>
  sizeOf(attempt) > job.material.windowTokens * MAX_WINDOW_SHARE

/** One model's attempts. If it gave a summary, the one that stands comes last. */
async function ask(job: Job, summarizer: Summarizer, sources: Sources): Promise<Attempt[]> {
  const attempts: Attempt[] = []
  let next: NextAttempt | undefined = firstAttempt(job, summarizer)
  while (next !== undefined) {
    if (next.waitMs >= NOTICEABLE_WAIT_MS && attempts.every(({ waitMs }) => waitMs < NOTICEABLE_WAIT_MS)) {
      sources.shared.chat.notify(job.request.sessionId, waitingNotice(attempts))
    }
    // The wait only rejects when dsh cancels, which the next request finds.
    if (next.waitMs > 0) await sleep(next.waitMs, undefined, { signal: job.request.signal }).catch(() => {})
    const attempt = await askOnce(job, summarizer, next, sources)
    attempts.push(attempt)
    next = attempt.failure && nextAttempt({ job, failed: attempt, attempts })
  }

  // Summaries that repeat the last one and add to it would fill the window. If no briefer one comes, the long one stands.
  const last = attempts.at(-1)
  if (last?.summary === undefined || last.plan.reminder === 'brief' || !isTooLong(last, job)) return attempts
  const brief = await askOnce(job, summarizer, { plan: { ...last.plan, reminder: 'brief' }, waitMs: 0 }, sources)
  return sizeOf(brief) < sizeOf(last) ? [...attempts, brief] : attempts.toSpliced(-1, 0, brief)
}

function summaryReport(attempts: Attempt[], { memory }: Sources): SummaryReport | undefined {
  const last = attempts.at(-1)
  if (last?.summary === undefined) return undefined
  memory.remember(attempts)
  return { outcome: 'summary', summary: last.summary, author: last.author, attempts }
}

/** Ahead of time there is one request, with no remedies, and only if it leaves the provider's cache as it is. */
export async function askAhead(job: Job, sources: Sources): Promise<SummaryReport | undefined> {
  const summarizer = await cachedSummarizerFor(job.request, sources)
  if (summarizer === undefined) return undefined
  const first = firstAttempt(job, summarizer)
  if (!keepsPrefix(job, first.plan)) return undefined
  const attempt = await askOnce(job, summarizer, first, sources)
  // A refusal would come again, so the compaction itself starts with the remedy, if that costs nothing.
  const next = attempt.failure?.kind === 'refused' && nextAttempt({ job, failed: attempt, attempts: [attempt] })
  if (next) sources.memory.remember([attempt, { ...attempt, plan: next.plan }])
  return isTooLong(attempt, job) ? undefined : summaryReport([attempt], sources)
}

/** Only when the task would otherwise end, and would then go on. */
async function lastResort(job: Job, attempts: readonly Attempt[], { tester }: Sources): Promise<Block[] | undefined> {
  if (job.occasion !== 'last-chance' || !job.lastResort || !job.material.hasNews) return undefined
  if (attempts.at(-1)?.failure?.kind === 'not-ours') return undefined
  const checkpoint = modelFreeCheckpoint(job.material, causeOf(attempts).reason)
  if (checkpoint === undefined) return undefined
  const hasReplied = attempts.some(({ failure }) => failure?.error === undefined)
  return ((await tester.send(job.request.sessionId, 'known')) ?? hasReplied) ? checkpoint : undefined
}

export async function compact(job: Job, sources: Sources): Promise<Report> {
  const attempts: Attempt[] = []
  for await (const summarizer of summarizersFor(job.request, sources)) {
    attempts.push(...(await ask(job, summarizer, sources)))
    const report = summaryReport(attempts, sources)
    if (report !== undefined) return report
    if (job.request.signal?.aborted) return { outcome: 'failed', attempts }
  }
  const checkpoint = await lastResort(job, attempts, sources)
  return checkpoint === undefined ? { outcome: 'failed', attempts } : { outcome: 'model-free', checkpoint, attempts }
}
