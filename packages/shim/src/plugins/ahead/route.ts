/** What is known of one route: whether it answers two requests at once, and how soon it starts to answer. */

const SAMPLES = 9
/** A request's fixed latency counts as this much input. */
const LATENCY_TOKENS = 1000
/** Before the route has answered anything. */
const ASSUMED_MS = 1000
/** A main request is clearly slowed after this many times its expected latency, and this much more for noise. */
const SLOWED = {
  untried: { factor: 2, marginMs: 300 },
  parallel: { factor: 5, marginMs: 10_000 },
}
/** Likewise for a silence in the middle of a reply, against the longest so far. */
const STALLED = { factor: 2, marginMs: 1000 }

export class RouteLoad {
  /** `serial`: a main request has failed or been slowed beside a summary. That holds until dsh restarts. */
  concurrency: 'untried' | 'parallel' | 'serial' = 'untried'
  /** No summary has been started beside a turn's requests yet. */
  isFirstTry = true
  readonly #msPerToken: number[] = []
  #longestSilenceMs = 0

  /** @param newTokens - what the request added to the one before it. */
  addLatency(ms: number, newTokens: number): void {
    this.#msPerToken.push(ms / (newTokens + LATENCY_TOKENS))
    if (this.#msPerToken.length > SAMPLES) this.#msPerToken.shift()
  }

  /** @param ms - between two chunks of a reply that had the route to itself. */
  addSilence(ms: number): void {
    this.#longestSilenceMs = Math.max(this.#longestSilenceMs, ms)
  }

  /** How long a reply that has begun may stay silent before a summary has to make way. */
  get stallMs(): number {
    return STALLED.factor * this.#longestSilenceMs + STALLED.marginMs
  }

  /** How long a main request may stay silent before a summary has to make way. */
  patienceMs(newTokens: number): number {
    const median = this.#msPerToken.toSorted((a, b) => a - b)[Math.floor(this.#msPerToken.length / 2)]
    const expectedMs = median === undefined ? ASSUMED_MS : median * (newTokens + LATENCY_TOKENS)
    const { factor, marginMs } = this.concurrency === 'parallel' ? SLOWED.parallel : SLOWED.untried
    return factor * expectedMs + marginMs
  }
}
