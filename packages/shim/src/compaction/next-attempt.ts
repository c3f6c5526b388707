/** Chooses the first request of a compaction and every one after it. Pure. */
import { isDeepStrictEqual } from 'node:util'
import { tokensOf } from '../conversation/size.ts'
import { changesAfter, type Failed } from './changes.ts'
import type { Attempt, Job, Plan, Target } from './job.ts'
import { buildRequest } from './request.ts'

export type Next = { target: Target; plan: Plan; waitMs: number } | 'model-free' | 'give-up'

/** Of one model in one compaction. A prompt error costs nothing, so more of those are allowed than of replies and timeouts. */
const MAX_REQUESTS = 6
const MAX_COSTLY = 4
/** For a reroute's target, and for a failure that ended the session's last try too. */
const FEW_REQUESTS = 2
const FIRST_WAIT_MS = 500
const MAX_WAIT_MS = 60_000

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

const wasCostly = ({ failure }: Attempt): boolean =>
  failure?.error === undefined || failure.kind === 'bad-reply' || failure.error.code === 'TIMEOUT'

function mayAskAgain(job: Job, attempts: readonly Attempt[], hasFallback: boolean): boolean {
  const count = (test: (attempt: Attempt) => boolean): number => attempts.filter(test).length
  const repeats = job.occasion === 'manual' ? 0 : count(({ failure }) => failure?.kind === job.streak.failure?.kind)
  return (
    attempts.length < (hasFallback ? FEW_REQUESTS : MAX_REQUESTS) &&
    count(wasCostly) < MAX_COSTLY &&
    repeats < FEW_REQUESTS
  )
}

/** The smallest change that has not been tried. Only after a passing fault is the same request worth repeating. */
function retry(job: Job, failed: Failed, hasFallback: boolean): Next | undefined {
  const { target, failure, earlier } = failed
  const changed = changesAfter(failed, job)
    .flatMap((change) => (change ? normalized({ ...failed.plan, ...change }) : []))
    .find((plan) => {
      const request = buildRequest(job, target, plan)
      return ![...earlier, failed].some((attempt) => isDeepStrictEqual(attempt.request, request))
    })
  if (failure.kind !== 'passing' || job.occasion !== 'last-chance' || hasFallback) {
    return changed && { target, plan: changed, waitMs: 0 }
  }
  const waitMs = failure.error?.providerRetryAfterMs ?? FIRST_WAIT_MS * 2 ** earlier.length
  return { target, plan: changed ?? failed.plan, waitMs: Math.min(MAX_WAIT_MS, waitMs) }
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
