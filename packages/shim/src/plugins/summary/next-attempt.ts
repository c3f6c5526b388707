/** Chooses the first request of a compaction and every one after it. Pure. */
import { isDeepStrictEqual } from 'node:util'
import { tokensOf } from '../../session/size.ts'
import { changesAfter, type Failed } from './remedies.ts'
import type { Attempt, Job, Plan, Target } from './job.ts'
import { buildRequest } from './request.ts'

export type Next = { target: Target; plan: Plan; waitMs: number } | 'model-free' | 'give-up'

/**
 * Of one model in one compaction. A prompt error costs nothing, so more of those are allowed than of replies and
 * timeouts. Passing faults are bounded by time instead.
 */
const MAX_REQUESTS = 8
const MAX_COSTLY = 4
/** For a reroute's target, and for a failure that ended the session's last try too. */
const FEW_REQUESTS = 2
const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [1000, 15_000]
/** A passing fault is waited out for the first, or up to the second where the provider states a delay. */
const [PATIENCE_MS, MAX_PATIENCE_MS] = [60_000, 120_000]

/** Without what is off or does not apply to the form, so that plans can be compared. */
function normalized(plan: Plan): Plan {
  const applying = { ...plan, ...(plan.form === 'gated' ? { none: false } : { maxInputTokens: undefined }) }
  return { form: plan.form, ...Object.fromEntries(Object.entries(applying).filter(([, value]) => value)) }
}

/** The gate costs a whole prefill, so a warm cache comes before it. The table is in docs/how-it-works.md. */
function firstPlan(job: Job, target: Target): Plan {
  const { strategy, cacheHits, supportsToolChoice, noneLosesCache, lesson } = target
  const plan: Plan = {
    form: cacheHits || supportsToolChoice ? 'cached' : 'gated',
    none: supportsToolChoice && !(cacheHits && noneLosesCache),
    banToken: target.banToken?.sent,
    ...lesson,
    ...(strategy === 'cache-first' && { form: 'cached', none: false }),
  }
  const fits = tokensOf(target.cached) <= (lesson.maxInputTokens ?? Infinity)
  // With tool messages and no tools, some adapters send `tools: []`. The gate leaves any other such request as it is.
  const gates = strategy === 'gate' || !fits || !job.request.tools?.length
  return normalized(gates ? { ...plan, form: 'gated' } : plan)
}

const isPassing = ({ failure }: Attempt): boolean => failure?.kind === 'passing'
const wasCostly = ({ failure }: Attempt): boolean =>
  failure?.error === undefined || failure.kind === 'bad-reply' || failure.error.code === 'TIMEOUT'

function mayAskAgain(job: Job, attempts: readonly Attempt[], hasFallback: boolean): boolean {
  if (hasFallback && attempts.length >= FEW_REQUESTS) return false
  const lastKind = job.streak.attempts.at(-1)?.failure?.kind
  const isRepeat = (attempt: Attempt): boolean =>
    attempt.failure?.kind === lastKind &&
    (job.occasion === 'pressure' || (job.occasion === 'last-chance' && wasCostly(attempt)))
  return (
    attempts.filter((attempt) => !isPassing(attempt)).length < MAX_REQUESTS &&
    attempts.filter(wasCostly).length < MAX_COSTLY &&
    attempts.filter(isRepeat).length < FEW_REQUESTS
  )
}

/** The plan with what helped last time, or else with the smallest change, that has not been tried. */
function changedPlan(job: Job, failed: Failed): Plan | undefined {
  const { target, failure, earlier } = failed
  const { lastCure } = target
  const cure = lastCure?.after === failure.kind && earlier.length === 0 && !isPassing(failed) && lastCure.change
  // A budget is for the gated form.
  return [cure && { ...cure, ...(cure.maxInputTokens && { form: 'gated' as const }) }, ...changesAfter(failed, job)]
    .flatMap((change) => (change ? normalized({ ...failed.plan, ...change }) : []))
    .find((plan) => {
      const request = buildRequest(job, target, plan)
      return ![...earlier, failed].some((attempt) => isDeepStrictEqual(attempt.request, request))
    })
}

/** Only after a passing fault is the same request worth repeating: the one that first met the fault. */
function afterWaiting(job: Job, failed: Failed): Next | undefined {
  const attempts = [...failed.earlier, failed]
  const faults = attempts.filter(isPassing)
  const waitedMs = attempts.slice(attempts.findIndex(isPassing) + 1).reduce((total, { tookMs }) => total + tookMs, 0)
  const backoffMs = Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2 ** (faults.length - 1))
  const waitMs = Math.max(backoffMs, failed.failure.delayMs ?? 0)
  if (waitedMs >= PATIENCE_MS || waitedMs + waitMs > MAX_PATIENCE_MS) return undefined
  const repeated = attempts[attempts.findLastIndex((attempt) => !isPassing(attempt)) + 1] ?? failed
  return { target: failed.target, plan: changedPlan(job, failed) ?? repeated.plan, waitMs }
}

function retry(job: Job, failed: Failed, hasFallback: boolean): Next | undefined {
  if (isPassing(failed) && job.occasion === 'last-chance' && !hasFallback) return afterWaiting(job, failed)
  const plan = changedPlan(job, failed)
  return plan && { target: failed.target, plan, waitMs: 0 }
}

/** @param attempts - this compaction's so far, all of which failed. */
export function nextAttempt(job: Job, attempts: readonly Attempt[]): Next {
  const start = (target: Target): Next => ({ target, plan: firstPlan(job, target), waitMs: 0 })
  const last = attempts.at(-1)
  if (last?.failure === undefined) return start(job.targets[0])
  if (job.request.signal?.aborted) return 'give-up'

  const onRoute = attempts.filter(({ target }) => target === last.target)
  const fallback = job.targets[job.targets.indexOf(last.target) + 1]
  const failed: Failed = { ...last, failure: last.failure, earlier: onRoute.slice(0, -1) }
  const again = mayAskAgain(job, onRoute, fallback !== undefined) && retry(job, failed, fallback !== undefined)
  if (again) return again
  if (fallback !== undefined) return start(fallback)

  const waitingEndsTheTask = job.occasion === 'last-chance' && job.hasNews && last.failure.kind !== 'not-ours'
  return waitingEndsTheTask && job.lastResort ? 'model-free' : 'give-up'
}
