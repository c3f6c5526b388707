/** One compaction: ask each model until a summary comes, or until asking is of no more use. */
import { modelFreeCheckpoint } from '../../../checkpoint/model-free.ts'
import { withoutFalseOverflow } from '../../../session/errors.ts'
import { textOf } from '../../../session/messages.ts'
import { tokensOf } from '../../../session/size.ts'
import type { Block, Request } from '../../../session/types.ts'
import { tokensIn } from '../../../text/tokens.ts'
import type { StreamedReply } from './assembler.ts'
import { assess } from './assess.ts'
import { causeOf } from '../causes.ts'
import type { Attempt, Job, Report, Summarizer, Summary, SummaryReport } from '../job.ts'
import { firstAttempt, type NextAttempt, nextAttempt } from './next-attempt.ts'
import { buildRequest, keepsPrefix } from './request.ts'

/** With the record and dsh's tail, a longer summary leaves the task little room. */
const MAX_WINDOW_SHARE = 1 / 4

/** The loop's ways to the outside. */
export interface Outside {
  /** The models to ask, in order. Each is looked up only when those before it have failed. */
  summarizers: AsyncIterable<Summarizer>
  /** Resolves to the request as it left, after other plugins had seen it, and its reply. */
  send(request: Request): Promise<{ sent: Request; reply: StreamedReply }>
  wait(attempts: readonly Attempt[], waitMs: number): Promise<void>
  /** Whether the route would answer the task's next request after a checkpoint. Undefined if that cannot be tried. */
  canGoOn(): Promise<boolean | undefined>
}

async function askOnce(
  job: Job,
  summarizer: Summarizer,
  { plan, waitMs }: NextAttempt,
  send: Outside['send'],
): Promise<{ attempt: Attempt; written: Summary | undefined }> {
  const request = buildRequest(job, summarizer, plan)
  const startedAt = Date.now()
  const { sent, reply } = await send(request)
  const tookMs = Date.now() - startedAt
  const { usage } = reply
  const finish = withoutFalseOverflow(reply.finish, sent, usage, summarizer.windowTokens ?? Infinity)
  const { summary, failure } = assess({ summarizer, plan, built: request, sent, reply: { ...reply, finish } }, job)
  return {
    attempt: { summarizer, plan, request, tokens: tokensOf(request), usage, waitMs, tookMs, failure },
    written: summary && { summary, author: sent },
  }
}

const sizeOf = ({ summary }: Summary): number => tokensIn(textOf(summary))
const isTooLong = (written: Summary, job: Job): boolean =>
  sizeOf(written) > job.material.windowTokens * MAX_WINDOW_SHARE

/** Summaries that repeat the last one and add to it would fill the window. If no briefer one comes, the long one stands. */
async function briefer(
  long: Summary,
  { summarizer, plan }: Attempt,
  { job, outside, all }: { job: Job; outside: Outside; all: Attempt[] },
): Promise<Summary> {
  if (plan.reminder === 'brief' || !isTooLong(long, job)) return long
  const { attempt, written } = await askOnce(
    job,
    summarizer,
    { plan: { ...plan, reminder: 'brief' }, waitMs: 0 },
    outside.send,
  )
  const isBriefer = written !== undefined && sizeOf(written) < sizeOf(long)
  // The attempt whose summary stands comes last.
  all.splice(isBriefer ? all.length : -1, 0, attempt)
  return isBriefer ? written : long
}

/** Adds each attempt to `all`. */
async function ask(job: Job, summarizer: Summarizer, outside: Outside, all: Attempt[]): Promise<Summary | undefined> {
  const attempts: Attempt[] = []
  let next: NextAttempt | undefined = firstAttempt(job, summarizer)
  while (next !== undefined) {
    if (next.waitMs > 0) await outside.wait(attempts, next.waitMs)
    const { attempt, written } = await askOnce(job, summarizer, next, outside.send)
    attempts.push(attempt)
    all.push(attempt)
    if (written !== undefined) return briefer(written, attempt, { job, outside, all })
    next = nextAttempt({ job, failed: attempt, attempts })
  }
  return undefined
}

/** Ahead of time there is one request, with no remedies, and only if it leaves the provider's cache as it is. */
export async function askAhead(
  job: Job,
  summarizer: Summarizer,
  send: Outside['send'],
): Promise<SummaryReport | undefined> {
  const first = firstAttempt(job, summarizer)
  if (!keepsPrefix(job, first.plan)) return undefined
  const { attempt, written } = await askOnce(job, summarizer, first, send)
  if (written === undefined || isTooLong(written, job)) return undefined
  return { outcome: 'summary', ...written, attempts: [attempt] }
}

/** Only when the task would otherwise end, and would then go on. */
async function lastResort(job: Job, attempts: readonly Attempt[], outside: Outside): Promise<Block[] | undefined> {
  if (job.occasion !== 'last-chance' || !job.lastResort || !job.material.hasNews) return undefined
  if (attempts.at(-1)?.failure?.kind === 'not-ours') return undefined
  const checkpoint = modelFreeCheckpoint(job.material, causeOf(attempts).reason)
  if (checkpoint === undefined) return undefined
  const hasReplied = attempts.some(({ failure }) => failure?.error === undefined)
  return ((await outside.canGoOn()) ?? hasReplied) ? checkpoint : undefined
}

export async function compact(job: Job, outside: Outside): Promise<Report> {
  const attempts: Attempt[] = []
  for await (const summarizer of outside.summarizers) {
    const written = await ask(job, summarizer, outside, attempts)
    if (written !== undefined) return { outcome: 'summary', ...written, attempts }
    if (job.request.signal?.aborted) return { outcome: 'failed', attempts }
  }
  const checkpoint = await lastResort(job, attempts, outside)
  return checkpoint === undefined ? { outcome: 'failed', attempts } : { outcome: 'model-free', checkpoint, attempts }
}
