import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { cutByWindow, testRequest } from '../src/compaction/evidence.ts'
import { tokensOf } from '../src/conversation/size.ts'
import { compactionRequest, longOutput, said, toolTurn } from './fixtures.ts'
import { failing, GOOD, startHost } from './host.ts'

const OVERFLOW = 'CONTEXT_WINDOW_EXCEEDED'
const ANSWER = { text: 'Fine.', usage: { inputTokens: 0, outputTokens: 1 } }
const after = (steps) => ({
  messages: [
    said('Go'),
    ...Array.from({ length: steps }, (_, step) => toolTurn(`step-${step}`, longOutput(100))).flat(),
  ],
})
const requestAfter = (steps) => compactionRequest(after(steps))
const holds = (request, step) => JSON.stringify(request.messages).includes(`step-${step}`)

/** Runs one step as dsh's loop does, with `retries` of dsh's own. Returns the code that it ends with. */
async function runStep(host, steps, { retries = 0, mode = 'normal' } = {}) {
  try {
    for (let failures = 1; failures < 20; failures++) {
      const { failure } = (await host.ask(after(steps))).finish
      if (failure === undefined || failure.code === OVERFLOW) return failure?.code
      const error = { agent: host.agent, failure, retryPolicy: { mode }, signal: new AbortController().signal }
      const byDsh = async () => (failures <= retries ? { kind: 'retry' } : undefined)
      if (!(await host.ctx.waterfall('agent/request-error', error, byDsh))) return failure.code
    }
  } finally {
    host.emit('s', 'step/end')
  }
}

const anyError = fc
  .tuple(
    fc.constantFrom('INVALID_REQUEST', 'SERVER', 'AUTH', 'PI_AI_ERROR', 'TRANSPORT', 'EMPTY_RESPONSE', 'HTTP_404'),
    fc.oneof(
      fc.string({ unit: 'grapheme' }),
      fc.constantFrom('', 'no longer supported', 'string too long', 'mistral-large-2407', '输入过长', 'context size'),
    ),
    fc.integer({ min: 400, max: 599 }).filter((status) => status !== 429),
  )
  .map((parts) => failing(...parts))
const options = { seed: 5521, numRuns: 150 }

test('an error that size does not cause is never taken for an overflow, whatever it says', async () => {
  const causes = fc.constantFrom('for good', 'for the newest result', 'for a while', 'for a smaller request')
  const property = fc.asyncProperty(anyError, causes, fc.nat(5), fc.nat(7), async (error, cause, retries, lasts) => {
    let broken = false
    const refuses = (request) =>
      cause === 'for the newest result'
        ? holds(request, 3)
        : cause === 'for a while'
          ? lasts-- > 0
          : cause === 'for good' || holds(request, 0)
    const host = await startHost(() => GOOD, { main: (request) => (broken && refuses(request) ? error : ANSWER) })
    await runStep(host, cause === 'for a smaller request' ? 9 : 3)
    broken = true
    expect(await runStep(host, 4, { retries })).not.toBe(OVERFLOW)
  })
  await fc.assert(property, options)
})

test("an overflow is found under any status and in any words, with one test request after dsh's retries", async () => {
  const property = fc.asyncProperty(anyError, fc.nat(5), async (error, retries) => {
    const host = await startHost(() => GOOD, { main: ({ messages }) => (messages.length > 7 ? error : ANSWER) })
    await runStep(host, 3)
    expect(await runStep(host, 4, { retries })).toBe(OVERFLOW)
    expect(host.mainRequests.map(({ messages }) => messages.length)).toEqual([7, ...Array(retries + 1).fill(9), 3, 9])
    expect(host.mainRequests.at(-2).signal.aborted).toBe(true)
  })
  await fc.assert(property, options)
})

test('where dsh retries for ever, the test request comes after five retries', async () => {
  const host = await startHost(() => GOOD, {
    main: ({ messages }) => (messages.length > 7 ? failing('SERVER', '', 502) : ANSWER),
  })
  expect(await runStep(host, 4, { retries: Infinity, mode: 'always' })).toBe(OVERFLOW)
  expect(host.mainRequests.map(({ messages }) => messages.length)).toEqual([9, 9, 9, 9, 9, 9, 3, 9])
})

const size = tokensOf(requestAfter(4))
test.each([
  ['Too many requests', 'RATE_LIMIT'],
  ['Request too large', 'RATE_LIMIT'],
  [`Limit ${2 * size}, Used ${size + 100}, Requested ${size}`, 'RATE_LIMIT'],
  [`Limit ${size - 500}, Requested ${size}`, OVERFLOW],
  [`Over your limit of ${size - 500} input tokens a minute`, OVERFLOW],
])('throttling with "%s" ends as %s', async (words, code) => {
  const host = await startHost(() => GOOD, {
    main: ({ messages }) => (messages.length > 7 ? failing('RATE_LIMIT', words, 429) : ANSWER),
  })
  expect(await runStep(host, 4)).toBe(code)
})

test('the test request holds all that is unanswered, unless that is too large to tell anything', () => {
  const request = compactionRequest({ messages: [...after(3).messages, said('Go on.')] })
  expect(testRequest(request, Infinity)).toEqual({
    ...request,
    messages: [expect.anything(), ...request.messages.slice(-3)],
  })
  expect(testRequest(request, 100).messages.slice(1)).toEqual([said('Go on.')])
  expect(testRequest(requestAfter(0), Infinity)).toBeUndefined()
})

test.each([
  ["pi-ai's lowest cap", 1, size + 4000, true],
  ['the room that pi-ai leaves', 713, size + 4096 + 713, true],
  ["the server's own cap, in a full window", 1000, size + 4096 + 713, false],
  ['an odd cap, in a roomy window', 713, 10 * size, false],
  ["the server's own window, below the declared one", 6144 - size, 10 * size, true],
])('a reply that ends at %s', (_, outputTokens, window, byWindow) => {
  const request = { ...requestAfter(4), maxTokens: 8192 }
  expect(cutByWindow(request, { inputTokens: size, outputTokens }, window)).toBe(byWindow)
})

describe('reported usage', () => {
  /** The input that dsh is told of the last of ten growing requests, over our estimate. */
  async function toldOver(report, finish) {
    let cached = 0
    const main = (request) => {
      const usage = { ...report(tokensOf(request), cached), outputTokens: 9 }
      cached = tokensOf(request)
      return (async function* () {
        yield { type: 'usage', usage }
        yield { type: 'finish', reason: finish ?? { kind: 'stop' } }
      })()
    }
    const host = await startHost(() => GOOD, { main, window: 200_000 })
    let last
    for (let steps = 1; steps <= 10; steps++) last = await host.ask(after(steps))
    const told = last.usage.inputTokens + (last.usage.cacheReadTokens ?? 0)
    return [Number((told / tokensOf(requestAfter(10))).toFixed(1)), last.finish.kind]
  }

  test.each([
    ['a true count', (tokens, cached) => ({ inputTokens: tokens - cached, cacheReadTokens: cached }), 1],
    ['a tokenizer of single bytes', (tokens) => ({ inputTokens: 4 * tokens }), 4],
    ['a cache of the first request only', (tokens) => ({ inputTokens: tokens - 1000, cacheReadTokens: 1000 }), 1],
    ['ten times too much', (tokens) => ({ inputTokens: 10 * tokens }), 1],
    ['the cache counted twice', (tokens, cached) => ({ inputTokens: tokens, cacheReadTokens: cached }), 1],
  ])('%s', async (_, report, ratio) => expect(await toldOver(report)).toEqual([ratio, 'stop']))

  test('an overflow that only an absurd count shows is none', async () => {
    const overflow = { kind: 'error', failure: { code: OVERFLOW, message: 'detected' } }
    expect(await toldOver((tokens) => ({ inputTokens: 9000 * tokens }), overflow)).toEqual([1, 'stop'])
    expect(await toldOver((tokens) => ({ inputTokens: tokens }), overflow)).toEqual([1, 'error'])
  })
})
