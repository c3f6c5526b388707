/** The plan that last worked on each route, so that it is not found again at each compaction. In memory only. */
import { isDeepStrictEqual } from 'node:util'
import { BoundedMap } from '../../../host/memory.ts'
import { routeName } from '../../../options/route.ts'
import type { Route } from '../../../session/types.ts'
import type { Attempt, Plan } from '../job.ts'

/** Every so many compactions go without the remembered plan, in case it is no longer needed. */
const RETEST_EVERY = 5

interface Worked {
  plan: Plan
  timesInRow: number
  /** A free plan keeps the cache, the whole history and the summary's detail. */
  isFree: boolean
}

function isFree({ plan, summarizer }: Attempt): boolean {
  if (plan.gated || plan.reminder === 'brief') return false
  return plan.effort === undefined || plan.effort === summarizer.main.effort
}

/** A budget differs from one history to the next. */
function isSamePlan(a: Plan, b: Plan): boolean {
  const shape = (plan: Plan): object => ({ ...plan, maxInputTokens: plan.maxInputTokens !== undefined })
  return isDeepStrictEqual(shape(a), shape(b))
}

export class RouteMemory {
  readonly #worked = new BoundedMap<string, Worked>()

  /** The plan that is to go first: one that costs nothing, or has worked twice in a row. */
  planFor(route: Route): Plan | undefined {
    const worked = this.#worked.get(routeName(route))
    if (worked === undefined || (worked.timesInRow + 1) % RETEST_EVERY === 0) return undefined
    return worked.isFree || worked.timesInRow >= 2 ? worked.plan : undefined
  }

  /** Remembers the plan of the last attempt, unless that is what the route would get anyway. */
  remember(attempts: readonly Attempt[]): void {
    const last = attempts.at(-1)
    const first = attempts.find(({ summarizer }) => summarizer === last?.summarizer)
    if (last === undefined || first === undefined) return
    const { summarizer, plan } = last
    const route = routeName(summarizer)
    if (first === last && summarizer.rememberedPlan === undefined) {
      this.#worked.delete(route)
      return
    }
    const before = this.#worked.get(route)
    const timesInRow = before !== undefined && isSamePlan(before.plan, plan) ? before.timesInRow + 1 : 1
    this.#worked.set(route, { plan, timesInRow, isFree: isFree(last) })
  }
}
