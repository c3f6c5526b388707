/** What has been observed of each route, so that it pays for a lesson once. In memory only. */
import { isDeepStrictEqual } from 'node:util'
import { tokensOf } from '../conversation/size.ts'
import type { Route } from '../conversation/types.ts'
import { inputTokens, uncachedTokens } from '../conversation/usage.ts'
import { routeName } from '../options/route.ts'
import { BoundedMap } from './bounded-map.ts'
import type { Failure } from './failure.ts'
import type { Attempt, Plan } from './job.ts'

/** A lesson that costs detail is tested again after this long: the server may have been set right. */
const LOSSY_LESSON_MS = 60 * 60_000
/** Providers cache in blocks, so even a perfect hit leaves a tail. */
const CACHE_BLOCK_TOKENS = 256

interface Observed {
  lesson: Partial<Plan>
  expiresAt: number
  /** What followed a doubtful failure in the last compaction. */
  suspected?: Partial<Plan>
  /** How many `none` requests in a row missed a warm cache. One miss may be another session's doing. */
  noneMisses: number
}

const isSame = (a: Failure | undefined, b: Failure): boolean =>
  a?.kind === b.kind &&
  (b.kind === 'bad-reply' || (a.cause === b.cause && a.suspect === b.suspect && a.status === b.status))

/** The changes that made a failure go away, as they stand in the plan that worked. */
function curesIn(attempts: readonly Attempt[], worked: Plan): { sure: Partial<Plan>; doubtful: Partial<Plan> } {
  const cures = { sure: {}, doubtful: {} }
  for (const [index, { plan, failure, tokens, target }] of attempts.entries()) {
    const next = attempts[index + 1]
    // A request that is too large for the window itself says nothing of the next one.
    const overWindow = failure?.kind === 'too-large' && tokens > 0.9 * (target.windowTokens ?? Infinity)
    if (!failure || !next || overWindow || isSame(next.failure, failure)) continue
    const keys = Object.keys({ ...plan, ...next.plan }) as (keyof Plan)[]
    const changed = keys.filter((key) => plan[key] !== next.plan[key])
    // A budget gates only the requests that are over it, and a correction after the gate needed the gate as well.
    const taught = changed.includes('maxInputTokens')
      ? changed.filter((key) => key !== 'form' && key !== 'none')
      : changed
    if (failure.kind === 'bad-reply') taught.push('form')
    const doubtful = failure.doubtful || next.plan.correction === 'brief'
    for (const key of taught) Object.assign(doubtful ? cures.doubtful : cures.sure, { [key]: worked[key] })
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

export class Routes {
  readonly #observed = new BoundedMap<string, Observed>()

  #of(route: Route): Observed {
    const observed = this.#observed.get(routeName(route)) ?? { lesson: {}, expiresAt: Infinity, noneMisses: 0 }
    this.#observed.set(routeName(route), observed)
    if (observed.expiresAt <= Date.now()) Object.assign(observed, { lesson: {}, expiresAt: Infinity })
    return observed
  }

  recall(route: Route): { lesson: Partial<Plan>; noneLosesCache: boolean } {
    const { lesson, noneMisses } = this.#of(route)
    return { lesson, noneLosesCache: noneMisses >= 2 }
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
    const { sure, doubtful } = curesIn(attempts, last.plan)
    const learned = isDeepStrictEqual(doubtful, observed.suspected) ? { ...doubtful, ...sure } : sure
    observed.suspected = doubtful
    observed.lesson = { ...observed.lesson, ...learned }
    if (learned.maxInputTokens || learned.noImages || learned.correction === 'brief') {
      observed.expiresAt = Date.now() + LOSSY_LESSON_MS
    }
  }
}
