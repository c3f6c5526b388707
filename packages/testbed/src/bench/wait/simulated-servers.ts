/** Servers that take a set time for each token. */
import { PrefixCache } from '../../simulator/prefix-cache.ts'
import { sum } from '../../numbers.ts'
import type { Clock } from './clock.ts'
import type { Job, Server } from './job.ts'

/** In tokens a second. */
interface Rates {
  prefill: number
  output: number
}

const HOSTED: Rates = { prefill: 8000, output: 60 }
const LOCAL: Rates = { prefill: 815, output: 22 }
const TOKENS_A_CHUNK = 20

async function* generate(job: Job, clock: Clock, rates: Rates): AsyncIterable<void> {
  const { exchange, signal, tokens } = job
  const startedAt = clock.now
  await clock.sleep((exchange.tokens - tokens.cached) / rates.prefill, signal)
  job.prefillSeconds = clock.now - startedAt
  tokens.prefilled = Math.round(job.prefillSeconds * rates.prefill)
  if (signal.aborted) return
  tokens.output = 1
  yield
  while (!signal.aborted && tokens.output < exchange.usage.completion_tokens) {
    const chunk = Math.min(TOKENS_A_CHUNK, exchange.usage.completion_tokens - tokens.output)
    await clock.sleep(chunk / rates.output, signal)
    tokens.output += chunk
    yield
  }
}

/** No request slows another, and the cache never forgets. */
export function parallelServer(): Server {
  return {
    speedUp: 20,
    hasQueue: false,
    [Symbol.asyncDispose]: async () => {},
    work(job, clock) {
      job.tokens.cached = job.exchange.tokens - job.exchange.uncachedTokens
      return generate(job, clock, HOSTED)
    },
  }
}

function partsOf({ exchange: { body } }: Job): string[] {
  return [body.tools, ...body.messages].map((part) => JSON.stringify(part))
}

/** What is left in the slot for `job`, of as much of the last prompt as was read. */
function cachedAfter(last: Job, job: Job): number {
  const cache = new PrefixCache()
  cache.store(partsOf(last))
  const parts = partsOf(job)
  const share = cache.lookUp(parts) / sum(parts.map((part) => part.length))
  return Math.min(Math.round(share * job.exchange.tokens), last.tokens.cached + last.tokens.prefilled)
}

/** First come, first served. A dropped request frees the slot at once. */
export function oneSlotServer(): Server {
  let queue: Promise<void> = Promise.resolve()
  let last: Job | undefined
  return {
    speedUp: 50,
    hasQueue: true,
    [Symbol.asyncDispose]: async () => {},
    async *work(job, clock) {
      const before = queue
      const { promise, resolve: freeSlot } = Promise.withResolvers<void>()
      queue = promise
      try {
        await before
        if (job.signal.aborted) return
        if (last !== undefined) job.tokens.cached = cachedAfter(last, job)
        last = job
        yield* generate(job, clock, LOCAL)
      } finally {
        freeSlot()
      }
    },
  }
}
