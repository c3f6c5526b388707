/** What has worked on each route, so that it is not learned again at each compaction. In memory only. */
import { tokensOf } from '../../session/size.ts'
import type { Route } from '../../session/types.ts'
import { inputTokens, uncachedTokens } from '../../session/usage.ts'
import { routeName } from '../../options/route.ts'
import { BoundedMap } from '../../host/bounded-map.ts'
import type { Failure } from './failure.ts'
import type { Attempt, Cure, Plan } from './job.ts'

/** A cure that may cost the cache or detail comes first only once this many compactions in a row have needed it. */
const BELIEVED_AFTER = 3
/** Every so many compactions go without it, in case it is no longer needed. */
const RETEST_EVERY = 5
/** Any other cure is kept at once, and for this long: the error may have been an odd one. */
const FREE_CURE_MS = 60 * 60_000
/** Providers cache in blocks, so even a perfect hit leaves a tail. */
const CACHE_BLOCK_TOKENS = 256

interface Observed {
  free?: { change: Partial<Plan>; until: number }
  costly?: Cure & { inRow: number }
  /** How many `none` requests in a row missed a warm cache. One miss may be another session's doing. */
  noneMisses: number
}

const isSame = (a: Failure | undefined, b: Failure): boolean =>
  a?.kind === b.kind &&
  (b.kind === 'bad-reply' || (a.cause === b.cause && a.suspect === b.suspect && a.status === b.status))

/** The change keeps the cached prefix and the whole history, and answers an error that does not pass by itself. */
function isFree(key: keyof Plan, { plan, target }: Attempt, cured: Failure): boolean {
  if (cured.kind === 'passing' || cured.kind === 'bad-reply') return false
  if (key === 'form') return plan.form === 'cached'
  if (key === 'effort') return plan.effort === target.main.effort
  return key === 'maxTokens' || key === 'none' || key === 'banToken'
}

/** The changes that made a failure go away, as they stand in the plan that worked. */
function curesIn(attempts: readonly Attempt[], worked: Attempt): Record<'free' | 'costly', Partial<Plan>> {
  const cures = { free: {}, costly: {} }
  for (const [index, { plan, failure, tokens, target }] of attempts.entries()) {
    const next = attempts[index + 1]
    // A request that is too large for the window itself says nothing of the next one.
    const overWindow = failure?.kind === 'too-large' && tokens > 0.9 * (target.windowTokens ?? Infinity)
    if (!failure || !next || overWindow || isSame(next.failure, failure)) continue
    const keys = Object.keys({ ...plan, ...next.plan }) as (keyof Plan)[]
    const changed = keys.filter((key) => plan[key] !== next.plan[key])
    // A budget gates only the requests that are over it, and the gate drops `none` without that being the cure.
    const implied = changed.includes('maxInputTokens') ? ['form', 'none'] : next.plan.form === 'gated' ? ['none'] : []
    const taught = changed.filter((key) => !implied.includes(key))
    // A correction after the gate needed the gate as well.
    if (failure.kind === 'bad-reply') taught.push('form')
    for (const key of taught)
      Object.assign(cures[isFree(key, worked, failure) ? 'free' : 'costly'], { [key]: worked.plan[key] })
  }
  return cures
}

/** Whether over half of the history was prefilled. Schemas and system prompt may hit while the messages miss. */
function missedCache({ target: { cached }, tokens, usage }: Attempt): boolean {
  const history = tokensOf({ ...cached, system: '', tools: [], messages: cached.messages.slice(1) })
  const instruction = tokensOf({ ...cached, system: '', tools: [], messages: cached.messages.slice(-1) })
  const allowedShare = (history + instruction) / 2 / tokens
  return usage !== undefined && uncachedTokens(usage) > allowedShare * inputTokens(usage) + CACHE_BLOCK_TOKENS
}

const comesFirst = ({ costly }: Observed): boolean =>
  costly !== undefined && costly.inRow >= BELIEVED_AFTER && (costly.inRow - BELIEVED_AFTER + 1) % RETEST_EVERY > 0

export class Routes {
  readonly #observed = new BoundedMap<string, Observed>()

  #of(route: Route): Observed {
    const observed = this.#observed.get(routeName(route)) ?? { noneMisses: 0 }
    this.#observed.set(routeName(route), observed)
    if (observed.free && observed.free.until <= Date.now()) delete observed.free
    return observed
  }

  /** `lesson` goes into the first request. `lastCure` is for the second, should the first fail as it did last time. */
  recall(route: Route): { lesson: Partial<Plan>; lastCure: Cure | undefined; noneLosesCache: boolean } {
    const observed = this.#of(route)
    const { free, costly, noneMisses } = observed
    const lesson = { ...free?.change, ...(comesFirst(observed) && costly?.change) }
    return { lesson, lastCure: costly, noneLosesCache: noneMisses >= 2 }
  }

  /**
   * @param all - a compaction's attempts, the last of which gave a summary.
   * @param cacheWasWarm - the session's last main request was moments ago.
   */
  learn(all: readonly Attempt[], cacheWasWarm: boolean): void {
    const last = all.at(-1)
    const attempts = all.filter(({ target }) => target === last?.target)
    const [first] = attempts
    if (!last || !first || attempts.some(({ altered }) => altered)) return
    const observed = this.#of(last.target)
    if (first.plan.none && first.target.cacheHits && cacheWasWarm && first.usage) {
      observed.noneMisses = missedCache(first) ? observed.noneMisses + 1 : 0
    }
    const { free, costly } = curesIn(attempts, last)
    if (Object.keys(free).length > 0) {
      observed.free = { change: { ...observed.free?.change, ...free }, until: Date.now() + FREE_CURE_MS }
    }
    const used = comesFirst(observed) ? observed.costly : undefined
    const change = { ...used?.change, ...costly }
    const after = used?.after ?? first.failure?.kind
    const inRow = after === observed.costly?.after ? (observed.costly?.inRow ?? 0) + 1 : 1
    if (after && Object.keys(change).length > 0) observed.costly = { change, after, inRow }
    else delete observed.costly
  }
}
