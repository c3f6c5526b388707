/** What a session's answered main requests have shown of their route. */
import { believedTokensOf, fewestTokensOf, tokensOf } from '../session/size.ts'
import type { Request, Route, Usage } from '../session/types.ts'
import { inputTokens } from '../session/usage.ts'
import { routeName } from '../options/route.ts'

/** No tokenizer is this much thriftier than our lowest estimate. */
const MIN_COUNTED_SHARE = 0.3
/** Our estimate may be off by this much from one request to another. */
const NEAR = 0.8

export interface Answered {
  request: Request
  at: number
  usage: Usage | undefined
  /** Our estimate of the largest request that the route has answered. */
  largestTokens: number
}

/** The provider's count over our estimate, and at least 1. */
export function densityOf(last: Answered | undefined): number {
  if (last === undefined) return 1
  return believedTokensOf(last.request, last.usage) / tokensOf(last.request)
}

/** Some gateways report only the input that was not cached. */
export function hidesCachedTokens(last: Answered | undefined): boolean {
  if (last?.usage === undefined) return false
  const counted = inputTokens(last.usage)
  return counted > 0 && counted < MIN_COUNTED_SHARE * fewestTokensOf(last.request)
}

export class Gauge {
  #last: Answered | undefined

  /** The last answered request, if it went to this route. */
  on(route: Route): Readonly<Answered> | undefined {
    return this.#last && routeName(this.#last.request) === routeName(route) ? this.#last : undefined
  }

  answered(request: Request, usage: Usage | undefined): void {
    const largestTokens = Math.max(tokensOf(request), this.on(request)?.largestTokens ?? 0)
    this.#last = { request, at: Date.now(), usage, largestTokens }
  }

  /** The limit lies just above what was answered, so from now on a request that comes near it is suspect too. */
  overflowed(request: Request): void {
    const last = this.#last
    if (last && this.on(request)) last.largestTokens = Math.min(last.largestTokens, NEAR * tokensOf(request))
  }
}
