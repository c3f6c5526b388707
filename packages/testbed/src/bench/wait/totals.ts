/** What a session's compactions cost, in time and in tokens. */
import { sum } from '../../numbers.ts'
import type { Job } from './job.ts'

export interface Totals {
  compactions: number
  summaryRequests: number
  /** All that the turns lose to compaction. */
  waitSeconds: number
  /** The part of that in which a main request stood behind a summary, or was written more slowly beside one. */
  heldSeconds: number
  /** Tokens that a main request read again, although the one before it had them and nothing was compacted. */
  lostTokens: number
  prefilledTokens: number
  bill: number
}

const PRICE = { prefilled: 1, cached: 0.1, output: 5 }

function billOf({ tokens }: Job): number {
  return PRICE.prefilled * tokens.prefilled + PRICE.cached * tokens.cached + PRICE.output * tokens.output
}

/** Where the shim drops a summary, it may also hold the request back itself. */
function heldSeconds(job: Job, before: Job | undefined): number {
  const { dueAt, arrivedAt, firstTokenAt = arrivedAt, prefillSeconds } = job
  if (before?.isComplete === false) return firstTokenAt - dueAt - prefillSeconds
  return job.isBesideSummary ? firstTokenAt - arrivedAt - prefillSeconds : 0
}

function secondsPerToken({ firstTokenAt = 0, endedAt = 0, tokens }: Job): number {
  return (endedAt - firstTokenAt) / tokens.output
}

/** What replies that were written beside a summary took in all, beyond the median pace of the others. */
function slowedSeconds(mains: readonly Job[], summaries: readonly Job[]): number {
  const isBesideSummary = ({ firstTokenAt = 0, endedAt = 0 }: Job): boolean =>
    summaries.some((summary) => summary.arrivedAt < endedAt && (summary.endedAt ?? Infinity) > firstTokenAt)
  const paces = mains.filter((job) => !isBesideSummary(job)).map(secondsPerToken)
  const usual = paces.toSorted((a, b) => a - b)[Math.floor(paces.length / 2)] ?? 0
  const delays = mains.filter(isBesideSummary).map((job) => (secondsPerToken(job) - usual) * job.tokens.output)
  return Math.max(0, sum(delays))
}

function totalsOfAll(jobs: readonly Job[]): Totals {
  const mains = jobs.filter(({ exchange }) => exchange.kind === 'main')
  const summaries = jobs.filter(({ exchange }) => exchange.kind === 'compaction')
  const slowed = slowedSeconds(mains, summaries)
  const totals: Totals = {
    compactions: 0,
    summaryRequests: summaries.length,
    waitSeconds: slowed,
    heldSeconds: slowed,
    lostTokens: 0,
    prefilledTokens: sum(jobs.map(({ tokens }) => tokens.prefilled)),
    bill: sum(jobs.map(billOf)),
  }
  for (const [index, job] of mains.entries()) {
    const last = mains[index - 1]
    if (last === undefined) continue
    const { dueAt, firstTokenAt = dueAt, prefillSeconds, tokens } = job
    if (job.exchange.body.messages.length < last.exchange.body.messages.length) {
      totals.compactions++
      totals.waitSeconds += firstTokenAt - dueAt
      continue
    }
    const held = heldSeconds(job, jobs[jobs.indexOf(job) - 1])
    const lost = Math.max(0, last.tokens.cached + last.tokens.prefilled - tokens.cached)
    totals.heldSeconds += held
    totals.lostTokens += lost
    totals.waitSeconds += held + (prefillSeconds * lost) / Math.max(1, tokens.prefilled)
  }
  return totals
}

/**
 * One compaction more or less, just before the end, is a large part of a session's totals. Their mean over many lengths
 * shows what is to be expected.
 * @param fewestSteps - the mean is over every length from this one on. By default the session counts only as a whole.
 */
export function totalsOf(jobs: readonly Job[], fewestSteps?: number): Totals {
  const totals = totalsOfAll(jobs)
  if (fewestSteps === undefined) return totals
  const lastSteps = jobs.filter(({ exchange }) => exchange.kind === 'main').slice(fewestSteps - 1)
  const sessions = lastSteps.map(({ endedAt = 0 }) => totalsOfAll(jobs.filter(({ arrivedAt }) => arrivedAt < endedAt)))
  for (const key of Object.keys(totals) as (keyof Totals)[]) {
    totals[key] = sum(sessions.map((session) => session[key])) / sessions.length
  }
  return totals
}
