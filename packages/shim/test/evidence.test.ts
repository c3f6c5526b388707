import * as fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { cutByWindow } from '../src/plugins/overflow/cut-short.ts'
import { testRequest } from '../src/plugins/overflow/test-request.ts'
import { tokensOf } from '../src/session/size.ts'
import { compactionRequest, longOutput, said, toolTurn } from './fixtures.ts'
import { chunksOf, failing, GOOD, startHost as startBareHost } from './host.ts'

// A wait moves the clock and takes no time.
vi.mock('node:timers/promises', () => ({ setTimeout: async (ms, value) => vi.setSystemTime(Date.now() + ms) && value }))

const OVERFLOW = 'CONTEXT_WINDOW_EXCEEDED'
const ANSWER = { text: 'Fine.', usage: { inputTokens: 0, outputTokens: 1 } }
const after = (steps) => ({
  messages: [
    said('Go'),
    ...Array.from({ length: steps }, (_, step) => toolTurn(`step-${step}`, longOutput(100))).flat(),
  ],
})
const requestAfter = (steps) => compactionRequest(after(steps))
const sizesSent = ({ mainRequests }) => mainRequests.map(({ messages }) => messages.length).join('')
const holds = (request, step) => JSON.stringify(request.messages).includes(`step-${step}`)

/** With all that `overflow` needs of dsh, which a step checks. */
async function startHost(...parameters) {
  const host = await startBareHost(...parameters)
  host.ctx.provide('tokenMeter', { measure: () => ({ totalTokens: 0, nodes: [] }), estimateMessage: () => 0 })
  await host.ctx.waterfall('agent/pre-step', { agent: host.agent }, async () => ({}))
  expect(host.lines.splice(0).join('')).not.toMatch(/Recovery|internal error/)
  return host
}

/** Runs one step as dsh's loop does, with `retries` of dsh's own. Returns the code that it ends with. */
async function runStep(host, steps, { retries = 0, mode = 'normal' } = {}) {
  try {
    for (let failures = 1; failures < 30; failures++) {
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
  const causes = fc.constantFrom(
    'for good',
    'for the newest result',
    'for a while',
    'for a smaller request',
    'every other time',
    'after some text',
  )
  const property = fc.asyncProperty(anyError, causes, fc.nat(5), fc.nat(7), async (error, cause, retries, lasts) => {
    let broken = false
    const refuses = {
      'for good': () => true,
      'for the newest result': (request) => holds(request, 3),
      'for a while': () => lasts-- > 0,
      'every other time': () => lasts++ % 2 === 0,
    }[cause]
    async function* inMidReply() {
      yield { type: 'text-delta', index: 0, text: 'I have' }
      yield* chunksOf(error)
    }
    const main = (request) => {
      if (!broken || !(refuses ? refuses(request) : holds(request, 0))) return ANSWER
      return cause === 'after some text' ? inMidReply() : error
    }
    const host = await startHost(() => GOOD, { main })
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
    expect(sizesSent(host)).toMatch(new RegExp(`^79{${Math.max(2, retries + 1)}}39{2,}$`))
    expect(host.mainRequests.find(({ purpose }) => purpose === 'overflow-test').signal.aborted).toBe(true)
    const window = Math.floor(tokensOf(requestAfter(3)) / 1000) * 1000
    expect(host.lines).toEqual([
      expect.stringContaining('Waiting for the provider'),
      expect.stringMatching(`If .* set contextWindow to ${window} `),
    ])
  })
  await fc.assert(property, options)
})

test('where dsh retries for ever, the test request comes after five retries', async () => {
  const host = await startHost(() => GOOD, {
    main: ({ messages }) => (messages.length > 7 ? failing('SERVER', '', 502) : ANSWER),
  })
  expect(await runStep(host, 4, { retries: Infinity, mode: 'always' })).toBe(OVERFLOW)
  expect(sizesSent(host)).toMatch(/^9{6}39{2,}$/)
})

test('a refusal that passes within a minute costs no history, however often it comes', async () => {
  const property = fc.asyncProperty(anyError, fc.nat(5), fc.nat(59), async (error, retries, seconds) => {
    let endsAt = 0
    const main = ({ messages }) => (messages.length > 5 && Date.now() < endsAt ? error : ANSWER)
    const host = await startHost(() => GOOD, { main })
    await runStep(host, 3)
    for (const steps of [4, 5]) {
      endsAt = Date.now() + 1000 * seconds
      expect(await runStep(host, steps, { retries })).toBeUndefined()
    }
  })
  await fc.assert(property, options)
})

test('a route waits a minute to prove its limit, and does not wait again', async () => {
  const host = await startHost(() => GOOD, {
    main: ({ messages }) => (messages.length > 7 ? failing('SERVER', '', 502) : ANSWER),
  })
  const waits = []
  for (const steps of [3, 4, 1, 3, 4]) {
    const startedAt = Date.now()
    await runStep(host, steps)
    waits.push(Math.floor((Date.now() - startedAt) / 60_000))
  }
  expect(waits).toEqual([0, 1, 0, 0, 0])
  expect(host.rows.filter((row) => row.startsWith('Waiting'))).toHaveLength(1)
})

const size = tokensOf(requestAfter(4))
test.each(['Too many requests', 'Request too large', `Limit ${size - 500}, Requested ${size}`])(
  'throttling with "%s" is left to dsh',
  async (words) => {
    const host = await startHost(() => GOOD, {
      main: ({ messages }) => (messages.length > 7 ? failing('RATE_LIMIT', words, 429) : ANSWER),
    })
    expect(await runStep(host, 4)).toBe('RATE_LIMIT')
    expect(host.mainRequests).toHaveLength(1)
  },
)

test.each([
  ['the same error', 'Request 7f3a failed', 'SERVER'],
  ['another error', 'The model is loading', OVERFLOW],
])('after %s has passed by itself, a lasting one ends as %s', async (_, words, code) => {
  const passing = [failing('SERVER', words, 500)]
  const main = ({ messages }) =>
    passing.shift() ?? (messages.length > 7 ? failing('SERVER', 'Request 91c0 failed', 500) : ANSWER)
  const host = await startHost(() => GOOD, { main })
  expect(await runStep(host, 2)).toBeUndefined()
  expect(await runStep(host, 4)).toBe(code)
})

test('an overflow that a compaction ended has not passed by itself', async () => {
  const host = await startHost(() => GOOD, {
    main: ({ messages }) => (messages.length > 7 ? failing('SERVER', '', 502) : ANSWER),
  })
  const codes = []
  for (const steps of [3, 4, 1, 3, 4]) codes.push(await runStep(host, steps))
  expect(codes).toEqual([undefined, OVERFLOW, undefined, undefined, OVERFLOW])
})

test('the test request holds all that is unanswered, unless that is too large to tell anything', () => {
  const request = compactionRequest({ messages: [...after(3).messages, said('Go on.')] })
  expect(testRequest(request, Infinity)).toEqual({
    ...request,
    purpose: 'overflow-test',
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

test('an absurd count does not make a cut reply an overflow', () => {
  const request = { ...requestAfter(4), maxTokens: 8192 }
  expect(cutByWindow(request, { inputTokens: 10 * size, outputTokens: 713 }, 10 * size)).toBe(false)
})

test.each([
  [9000, 'stop'],
  [1, 'error'],
])('usage of %s times our estimate reaches dsh as it came, and its overflow ends as %s', async (factor, kind) => {
  const usage = { inputTokens: factor * size, cacheReadTokens: 7, outputTokens: 9 }
  async function* main() {
    yield { type: 'usage', usage }
    yield* chunksOf(failing(OVERFLOW))
  }
  const host = await startHost(() => GOOD, { main, window: 200_000 })
  expect(await host.ask(after(4))).toMatchObject({ usage, finish: { kind } })
})

test('the estimate holds for Chinese as it does for English', () => {
  const estimate = (text) => tokensOf({ messages: [said(text.repeat(100))] }) / (100 * text.length)
  expect(estimate('Fix the flaky login test. ')).toBeCloseTo(0.25, 1)
  expect(estimate('修复不稳定的登录测试。')).toBeCloseTo(0.75, 1)
})
