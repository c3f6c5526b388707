/** Chooses the first request to a model and every one after it, within the bounds on their number and their waits. */
import { isDeepStrictEqual } from 'node:util'
import { statedDelayMs } from '../../../session/errors.ts'
import { mustGate } from '../../tool-choice/index.ts'
import type { Attempt, Job, Plan, Summarizer } from '../job.ts'
import { REMEDIES, type Situation } from './remedies.ts'
import { buildRequest } from './request.ts'

export interface NextAttempt {
  plan: Plan
  waitMs: number
}

/** A prompt error costs nothing, so more of those are allowed than of replies. Passing faults are bounded by time. */
const MAX_REQUESTS = 8
const MAX_REPLIES = 4
/** For a reroute's target, and for a failure that ended the session's last try too. */
const FEW_REQUESTS = 2
const FIRST_WAIT_MS = 1000
const LONGEST_WAIT_MS = 15_000
/** A passing fault is waited out for this long, or for up to twice as long where the provider states a delay. */
const PATIENCE_MS = 60_000

/** Without what is off or does not apply, so that plans can be compared. */
function normalized(plan: Plan, job: Job, summarizer: Summarizer): Plan {
  const gated = plan.gated || mustGate(job.request, summarizer.strategy)
  const applying = gated ? { ...plan, gated, none: false } : { ...plan, maxInputTokens: undefined }
  return Object.fromEntries(Object.entries(applying).filter(([, value]) => value))
}

export function firstAttempt(job: Job, summarizer: Summarizer): NextAttempt {
  const { form, strategy, rememberedPlan, banToken } = summarizer
  const inForm: Plan = { gated: form === 'gated', none: form === 'none' }
  const plan = rememberedPlan ?? { ...inForm, banToken: banToken?.isSent }
  return { plan: normalized(strategy === 'cache-first' ? { ...plan, ...inForm } : plan, job, summarizer), waitMs: 0 }
}

const isPassing = ({ failure }: Attempt): boolean => failure?.kind === 'passing'

function wasCostly({ failure }: Attempt): boolean {
  return failure?.error === undefined || failure.kind === 'bad-reply' || failure.error.code === 'TIMEOUT'
}

function mayAskAgain({ job, failed, attempts }: Situation): boolean {
  if (failed.summarizer.isReroute && attempts.length >= FEW_REQUESTS) return false
  if (attempts.filter((attempt) => !isPassing(attempt)).length >= MAX_REQUESTS) return false
  const costly = attempts.filter(wasCostly)
  if (costly.length >= MAX_REPLIES) return false
  if (job.occasion === 'manual') return true
  const before = job.streak.attempts.findLast(({ summarizer }) => summarizer.model === failed.summarizer.model)
  return costly.filter(({ failure }) => failure?.kind === before?.failure?.kind).length < FEW_REQUESTS
}

function remedied(situation: Situation): Plan | undefined {
  const { job, failed, attempts } = situation
  for (const remedy of REMEDIES[failed.failure?.kind ?? 'not-ours']) {
    const changed = remedy(situation)
    if (changed === undefined) continue
    const plan = normalized(changed, job, failed.summarizer)
    const request = buildRequest(job, failed.summarizer, plan)
    if (!attempts.some((attempt) => isDeepStrictEqual(attempt.request, request))) return plan
  }
  return undefined
}

/** Only after a passing fault is the same request worth repeating: the one that first met the fault. */
function afterWaiting(situation: Situation): NextAttempt | undefined {
  const { failed, attempts } = situation
  const [first = failed, ...repeats] = attempts.slice(attempts.findLastIndex((attempt) => !isPassing(attempt)) + 1)
  const since = attempts.slice(attempts.findIndex(isPassing) + 1)
  const waitedMs = since.reduce((total, { waitMs, tookMs }) => total + waitMs + tookMs, 0)
  const backoffMs = Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2 ** repeats.length)
  const error = failed.failure?.error
  const waitMs = Math.max(backoffMs, error === undefined ? 0 : statedDelayMs(error))
  if (waitedMs >= PATIENCE_MS || waitedMs + waitMs > 2 * PATIENCE_MS) return undefined
  return { plan: remedied(situation) ?? first.plan, waitMs }
}

/** Undefined when asking this model again is of no use. Until the window has overflowed, dsh's next try is the wait. */
export function nextAttempt(situation: Situation): NextAttempt | undefined {
  const { job, failed } = situation
  if (job.request.signal?.aborted || !mayAskAgain(situation)) return undefined
  if (isPassing(failed) && job.overflow !== undefined && !failed.summarizer.isReroute) return afterWaiting(situation)
  const plan = remedied(situation)
  return plan === undefined ? undefined : { plan, waitMs: 0 }
}
