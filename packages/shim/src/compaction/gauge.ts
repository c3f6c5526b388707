/** What a session's answered main requests have shown of their route. Reported usage counts only where it is credible. */
import { mostTokensOf, tokensOf } from '../conversation/size.ts'
import type { Finish, Request, Route, Usage } from '../conversation/types.ts'
import { cachedTokens, inputTokens, uncachedTokens } from '../conversation/usage.ts'
import { routeName } from '../options/route.ts'
import { OVERFLOW } from './failure.ts'

/** No tokenizer is this much thriftier than our estimate, so a lower count leaves the cached tokens out. */
const MIN_DENSITY = 0.3
const MAX_DENSITY = 4
/** Our estimate may be off by this much from one request to another. */
const NEAR = 0.8

export interface Ending {
  finish: Finish
  usage?: Usage | undefined
}

export interface Reading {
  request: Request
  at: number
  /** Our estimate of it, and of the largest request that the route has answered. */
  tokens: number
  largest: number
  /** The provider's count over our estimate, and at least 1. */
  density: number
  /** As the provider sent it. */
  reported: Usage | undefined
  /** How the reports are wrong, if they are. */
  flaw: 'inflated' | 'cache-twice' | 'cache-left-out' | undefined
}

/** The request added little to the last one and was served from the cache, yet all of it is given as uncached too. */
function countsCacheTwice(usage: Usage, tokens: number, last: Reading | undefined): boolean {
  const cached = cachedTokens(usage)
  if (!last?.reported || cached === 0 || uncachedTokens(usage) < cached) return false
  const wasAllCached = cached > cachedTokens(last.reported) && cached >= 0.9 * uncachedTokens(last.reported)
  return last.flaw === 'cache-twice' || (wasAllCached && 4 * Math.abs(tokens - last.tokens) < cached)
}

function flawIn(usage: Usage, request: Request, tokens: number, window: number, last?: Reading): Reading['flaw'] {
  if (last?.flaw === 'inflated') return 'inflated'
  const twice = countsCacheTwice(usage, tokens, last)
  const input = twice ? uncachedTokens(usage) : inputTokens(usage)
  if (input > 2 * tokens && input > mostTokensOf(request, window)) return 'inflated'
  if (twice) return 'cache-twice'
  return input > 0 && input < MIN_DENSITY * tokens ? 'cache-left-out' : undefined
}

/** dsh's trigger goes by the input, so that is mended. A count that is too low does no harm: dsh then estimates. */
function mended(usage: Usage, flaw: Reading['flaw'], tokens: number): Usage {
  if (flaw !== 'inflated' && flaw !== 'cache-twice') return usage
  const input = flaw === 'inflated' ? tokens : uncachedTokens(usage)
  const cachedShare = cachedTokens(usage) / (flaw === 'inflated' ? inputTokens(usage) || 1 : input)
  const cacheReadTokens = Math.round(input * cachedShare)
  const { totalTokens: _total, cacheWriteTokens: _written, ...rest } = usage
  return { ...rest, inputTokens: input - cacheReadTokens, cacheReadTokens }
}

export class Gauge {
  #last: Reading | undefined

  /** The last answered request, if it went to this route. */
  on(route: Route): Readonly<Reading> | undefined {
    return this.#last && routeName(this.#last.request) === routeName(route) ? this.#last : undefined
  }

  /** The end of a reply to `request`, as dsh should see it. */
  credible(request: Request, { finish, usage: reported }: Ending, windowTokens = Infinity): Ending {
    if (reported === undefined) return { finish }
    const tokens = tokensOf(request)
    const usage = mended(reported, flawIn(reported, request, tokens, windowTokens, this.on(request)), tokens)
    // pi-ai takes a finished reply for an overflow when the reported input is over the window.
    const wasMisled = finish.failure?.code === OVERFLOW && usage !== reported && usage.outputTokens > 0
    return { usage, finish: wasMisled && inputTokens(usage) <= windowTokens ? { kind: 'stop' } : finish }
  }

  answered(request: Request, reported: Usage | undefined, windowTokens: number): void {
    const [last, tokens] = [this.on(request), tokensOf(request)]
    const flaw = reported && flawIn(reported, request, tokens, windowTokens, last)
    const counted = reported && flaw !== 'cache-left-out' ? inputTokens(mended(reported, flaw, tokens)) : 0
    const density = counted > 0 ? Math.min(MAX_DENSITY, Math.max(1, counted / tokens)) : (last?.density ?? 1)
    const largest = Math.max(tokens, last?.largest ?? 0)
    this.#last = { request, at: Date.now(), tokens, largest, density, reported, flaw }
  }

  /** The limit lies just above what was answered, so from now on a request that comes near it is suspect too. */
  overflowed(request: Request): void {
    const last = this.#last
    if (last && this.on(request)) last.largest = Math.min(last.largest, NEAR * tokensOf(request))
  }
}
