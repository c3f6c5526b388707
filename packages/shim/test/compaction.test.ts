import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test, vi } from 'vitest'
import { causesInError, splitCheckpoint } from '../src/index.ts'
import {
  checkpoint,
  INSTRUCTION,
  longOutput,
  message,
  said,
  SUMMARY,
  text,
  TITLES,
  toolTurn,
  user,
} from './fixtures.ts'
import { failing, formOf, GOOD, inTurn, startHost } from './host.ts'
import { OTHER_FORMS } from './replies.ts'

// Waits end at once. The loop counts each at its full length.
vi.mock('node:timers/promises', () => ({ setTimeout: vi.fn(async () => {}) }))
const takeWaits = () => sleep.mock.calls.splice(0).map(([ms]) => ms / 1000)

const CALL = { call: true }
const MARKUP = { text: '<tool_call>{}' }
const OVERFLOW = failing('CONTEXT_WINDOW_EXCEEDED')
const rejection = (words, status = 400) => failing('INVALID_REQUEST', words, status)
const sizeOf = (request) => JSON.stringify(request.messages).length
const lastText = (request) => request.messages.at(-1).content.at(-1).text
const inSession = { sessionId: 's' }

describe('the first request', () => {
  test.each([
    [{ hits: false, supported: true }, 'none'],
    [{ hits: false, supported: false }, 'gated'],
    [{ hits: true, supported: true }, 'none'],
    [{ hits: true, supported: false }, 'cached'],
    [{ hits: true, supported: true, model: 'deepseek-r1-distill-qwen' }, 'none'],
    [{ hits: true, supported: true, keepsCache: false }, 'cached'],
    [{ hits: true, supported: true, keepsCache: 'no answer' }, 'cached'],
    [{ hits: false, supported: true, keepsCache: false }, 'none'],
    [{ hits: true, supported: true, strategy: 'gate' }, 'gated'],
    [{ hits: false, supported: true, strategy: 'cache-first' }, 'cached'],
  ])('%j is %s', async ({ hits, supported, model = 'stub', keepsCache, strategy }, form) => {
    const host = await startHost(() => GOOD, { supported, keepsCache, config: { strategy } })
    if (keepsCache === 'no answer') host.ctx.llm.toolChoiceKeepsCache = undefined
    if (hits) host.hitCache({ provider: 'local', model })
    await host.compact({ ...inSession, model })
    expect(host.takeForms()).toEqual([form])
  })

  test.each([
    [{ api: 'openai-completions' }, undefined],
    [{ api: 'anthropic-messages' }, 'high'],
    [{ api: 'openai-completions', strategy: 'cache-first' }, 'high'],
    [{ api: 'anthropic-messages', strategy: 'gate' }, undefined],
  ])("with %j, the session's effort goes along as %s", async ({ api, strategy }, effort) => {
    const host = await startHost(() => GOOD, { efforts: ['high', 'off'], config: { strategy } })
    host.session.requestHeader = () => ({ config: { provider: 'local', model: 'stub', reasoningEffort: 'high' } })
    host.hitCache({ provider: 'local', model: 'stub', replayState: { response: { api } } })
    await host.compact(inSession)
    expect(host.requests.map(({ reasoningEffort }) => reasoningEffort)).toEqual([effort])
  })
})

test('a model that only ever writes prose has its summary saved', async () => {
  const prose = OTHER_FORMS['plain prose']
  const host = await startHost(() => ({ text: prose }), { supported: false })
  expect((await host.compact()).blocks[0].text).toBe(prose)
  expect(host.takeForms()).toEqual(['gated', 'gated'])
})

describe('the word limit', () => {
  const limitsIn = ({ messages }) =>
    Array.from(JSON.stringify(messages).matchAll(/at most (\d+) words/g), ([, words]) => Number(words))
  const huge = [said('Go'), ...toolTurn('a', 'word '.repeat(81_000)), user(INSTRUCTION)]
  const otherEngine = [said('Go'), ...toolTurn('a', longOutput(400)), user('Describe the task and its state.')]

  test.each([
    ['by default', {}, undefined, [700]],
    ['as set', { summaryWords: 300 }, undefined, [300]],
    ['turned off', { summaryWords: 0 }, undefined, []],
    ['without a record', { record: false, summaryWords: 300 }, undefined, []],
    ['for a huge history', {}, huge, []],
    ['as set, for a huge history', { summaryWords: 2000 }, huge, [2000]],
    ["under another engine's instruction", { summaryWords: 300 }, otherEngine, []],
  ])('%s', async (_, config, messages, limits) => {
    const host = await startHost(() => ({ ...GOOD, usage: { inputTokens: 0, outputTokens: 90 } }), { config })
    await host.compact(messages && { messages })
    expect(host.requests.map(limitsIn)).toEqual([limits])
  })

  test('stands once in every attempt, lowers no cap, and refuses no longer summary', async () => {
    const host = await startHost(inTurn(CALL, CALL), { config: { summaryWords: 5 } })
    expect((await host.compact()).blocks[0]).toEqual(text(SUMMARY))
    expect(host.requests.map((request) => [limitsIn(request), request.maxTokens])).toEqual(Array(3).fill([[5], 1000]))
  })
})

describe('a bad reply', () => {
  test('to `none` gets a correction on the same prefix, then the gate, and usage adds up', async () => {
    const host = await startHost(inTurn(CALL, MARKUP))
    const { blocks, usage } = await host.compact()
    expect(host.requests[1].messages.slice(0, -1)).toEqual(host.requests[0].messages.slice(0, -1))
    expect(host.takeForms()).toEqual(['none', 'none', 'gated'])
    expect(blocks[0]).toEqual(text(SUMMARY))
    expect(usage).toEqual({ inputTokens: 30, outputTokens: 3000, cacheReadTokens: 15 })
    expect(host.lines).toEqual([
      expect.stringMatching(/^dsh-tool-choice: .*tool-call.*markup.*15 cached and 30 uncached.*\n$/),
    ])
  })

  /** How many requests each of `count` compactions takes, and how many of those are gated. */
  async function costsOf(host, count) {
    const costs = []
    for (let round = 0; round < count; round++) {
      expect((await host.compact(inSession)).blocks[0]).toEqual(text(SUMMARY))
      const forms = host.takeForms()
      costs.push({ requests: forms.length, gated: forms.filter((form) => form === 'gated').length })
    }
    return costs
  }

  test('that came once costs no later compaction its cache', async () => {
    const host = await startHost(inTurn(CALL, CALL), { supported: false })
    host.hitCache()
    expect((await costsOf(host, 6)).slice(1)).toEqual(Array(5).fill({ requests: 1, gated: 0 }))
  })

  test('that keeps coming is mostly spared, and the cache is back soon after it stops', async () => {
    let calls = true
    const host = await startHost((request) => (calls && request.tools ? CALL : GOOD), { supported: false })
    host.hitCache()
    expect((await costsOf(host, 12)).slice(2).filter(({ requests }) => requests > 1)).toHaveLength(2)
    calls = false
    expect((await costsOf(host, 7)).slice(5)).toEqual(Array(2).fill({ requests: 1, gated: 0 }))
  })

  test.each([
    ['in its third section', 3, '.', 2],
    ['in the middle of a late sentence', 7, ' and', 2],
    ['after a whole sentence, with only its last section left out', 7, '.', 1],
  ])('that stops %s, in a nearly full window', async (_name, sections, end, requests) => {
    const titles = INSTRUCTION.match(/^## .*/gm).slice(0, sections)
    const early = titles.map((title, index) => `${title}\n- The user wants part ${index} done`).join('\n') + end
    const reply = { text: early, usage: { inputTokens: 8000, outputTokens: 90 } }
    const host = await startHost(inTurn(reply), { window: 12_288 })
    await host.compact()
    expect(host.requests).toHaveLength(requests)
  })

  test('that never ends is cut off', async () => {
    let sent = 0
    async function* endless() {
      for (;;) yield { type: 'text-delta', index: 0, text: `${sent++}`.padEnd(100) }
    }
    const host = await startHost(inTurn(endless()))
    expect((await host.compact()).blocks[0]).toEqual(text(SUMMARY))
    expect(sent).toBeLessThan(500)
  })
})

describe('the remedies', () => {
  const image = { type: 'image', attachment: { id: 1 } }
  const messages = [said('Go'), message('user', image), ...toolTurn('a', longOutput(400)), user(INSTRUCTION)]
  const hasImage = (request) => JSON.stringify(request.messages).includes('"image"')
  const holdsHistory = (request) =>
    JSON.stringify(request.messages).includes(JSON.stringify(longOutput(400)).slice(1, -1))
  const isBrief = (request) => /be brief/.test(lastText(request))
  const thinking = { reasoning: 'Hmm.', finish: 'max-tokens' }
  const cut = { text: SUMMARY.slice(0, 150), finish: 'max-tokens' }
  const over = (chars) => (request) => sizeOf(request) > chars

  async function hostThat(fails, answer, options) {
    const reply = (request) => (fails(request) ? (typeof answer === 'function' ? answer(request) : answer) : GOOD)
    const host = await startHost(reply, { efforts: ['high', 'max', 'low', 'off'], ...options })
    host.session.requestHeader = () => ({
      config: { provider: 'local', model: 'stub', maxTokens: 700, reasoningEffort: 'max' },
    })
    return host
  }

  test.each([
    ['`none`', ({ toolChoice }) => toolChoice, rejection('no', 404)],
    ['the ban', ({ logitBias }) => logitBias, rejection('bad field')],
    ['the cap', ({ maxTokens }) => maxTokens > 700, rejection('')],
    ['the cap, as more than the account can afford', ({ maxTokens }) => maxTokens > 700, failing('QUOTA', 'no', 402)],
    ['the cap, as too large', ({ maxTokens, tools }) => maxTokens > 700 && !tools, OVERFLOW, { supported: false }],
    ["another effort than the session's", ({ reasoningEffort }) => reasoningEffort !== 'max', rejection('不行')],
  ])(
    'where %s is refused, the history stays whole and the route soon pays no more',
    async (_, fails, answer, options) => {
      const host = await hostThat(fails, answer, { config: { banToken: 7 }, ...options })
      for (let round = 0; round < 3; round++) {
        host.takeForms()
        expect((await host.compact({ ...inSession, messages })).blocks[0]).toEqual(text(SUMMARY))
        expect(host.requests.every(holdsHistory)).toBe(true)
      }
      expect(host.takeForms()).toHaveLength(1)
    },
  )

  test.each([
    ['refuses images', hasImage, rejection('', 422)],
    ['refuses `none` in a 403', ({ toolChoice }) => toolChoice, failing('AUTH', '403 not on your plan')],
    ['refuses the gate', ({ tools }) => !tools, rejection('tools are required'), { supported: false }],
    ['writes junk without tools', ({ tools }) => !tools, MARKUP, { supported: false }],
    ['times out on the gate', ({ tools }) => !tools, failing('TIMEOUT'), { supported: false }],
    ['needs a higher cap', ({ maxTokens }) => maxTokens < 2000, cut],
    ['has a cap of its own', (request) => !isBrief(request), cut],
    ['calls a cut reply complete', (request) => !isBrief(request), { text: cut.text }],
    [
      'writes more than the history',
      (request) => !isBrief(request),
      { text: `${SUMMARY}\n${longOutput(600).toUpperCase()}.` },
    ],
    ['thinks for ever', ({ reasoningEffort }) => reasoningEffort !== 'off', thinking],
    [
      'thinks for ever, and cannot turn that off',
      ({ reasoningEffort }) => reasoningEffort !== 'low',
      ({ reasoningEffort }) => (reasoningEffort === 'off' ? rejection('cannot be off') : thinking),
    ],
  ])('a route that %s gives a summary of the whole history', async (_, fails, answer, options) => {
    const host = await hostThat(fails, answer, options)
    expect((await host.compact({ ...inSession, messages })).blocks[0]).toEqual(text(SUMMARY))
    expect(host.requests.every(holdsHistory)).toBe(true)
  })

  test.each([
    ['an overflow', OVERFLOW],
    ['a 413', rejection('Payload', 413)],
    ['a reply that has no room', { ...cut, text: '##' }],
    ['input that is silently dropped', { ...GOOD, usage: { inputTokens: 200, outputTokens: 90 } }],
  ])('after %s, a smaller request gives a summary', async (_, answer) => {
    const host = await hostThat(over(12_000), answer, { efforts: undefined })
    host.session.requestHeader = () => undefined
    expect((await host.compact(inSession)).blocks[0]).toEqual(text(SUMMARY))
    expect(sizeOf(host.requests.at(-1))).toBeLessThan(12_000)
  })

  test.each(['input too long', '输入过长', 'At most 8000 tokens, got 9000', 'mistral-large is retired'])(
    'after the refusal "%s", the history shrinks only when the task would end',
    async (words) => {
      const host = await hostThat(over(15_000), rejection(words))
      expect((await host.compact(inSession)).finish.kind).toBe('error')
      expect(host.requests.every(holdsHistory)).toBe(true)
      expect(splitCheckpoint((await host.lastChance()).text).summary).toBe(SUMMARY)
    },
  )

  test('a loop that runs into the cap gets no more room', async () => {
    const host = await startHost(inTurn({ ...cut, text: 'I will read the file now.\n'.repeat(150) }))
    await host.compact()
    expect(host.requests.map(({ maxTokens }) => maxTokens)).toEqual([1000, 1000])
  })

  test('one cut reply does not make the next summary brief', async () => {
    const host = await startHost(inTurn(cut))
    for (let round = 0; round < 2; round++) await host.compact()
    expect(isBrief(host.requests.at(-1))).toBe(false)
  })

  test('what worked on one route is not tried on another', async () => {
    const host = await startHost((request) => (request.model === 'stub' && request.tools ? CALL : GOOD))
    for (let round = 0; round < 2; round++) await host.compact()
    host.takeForms()
    for (const model of ['stub', 'other']) await host.compact({ model })
    expect(host.takeForms()).toEqual(['gated', 'none'])
  })

  test('the strategy `gate` holds for every retry', async () => {
    const host = await hostThat(({ tools }) => !tools, rejection('no'), { config: { strategy: 'gate' } })
    await host.compact(inSession)
    expect(new Set(host.takeForms())).toEqual(new Set(['gated']))
  })

  test("the user's text is cut last, in the middle and with a mark", async () => {
    const paste = `START ${longOutput(4000)} END`
    const host = await startHost((request) => (sizeOf(request) > 4 * 8000 ? OVERFLOW : GOOD), { window: 8000 })
    const { text } = await host.compact({ messages: [said(paste), user(INSTRUCTION)] })
    for (const shown of [JSON.stringify(host.requests.at(-1).messages), text])
      expect(shown).toMatch(/START[^]*left out[^]*END/)
  })

  test('a request is not sent again when there is nothing to shrink', async () => {
    const host = await startHost(() => OVERFLOW, { supported: false })
    await host.compact({ system: undefined, messages: [user('Go'), ...toolTurn('a', 'ok'), user(INSTRUCTION)] })
    expect(host.requests).toHaveLength(1)
  })
})

describe('a passing fault', () => {
  const FAULTS = [
    failing('SERVER', 'Upstream took too long to respond', 504),
    failing('SERVER', '503 The context is too large to load right now'),
    failing('RATE_LIMIT', 'too many tokens per minute: Limit 6000, Used 5000, Requested 4900', 429),
    failing('RATE_LIMIT', '429 {"code":1302,"message":"Rate limit: 40000 tokens per minute"}'),
    failing('PI_AI_ERROR', 'Request timed out after 450 seconds'),
    failing('TRANSPORT', 'fetch failed'),
    failing('STREAM_CLOSED'),
    failing('QUOTA', 'Quota exceeded for requests per minute', 429),
  ]

  test.each(FAULTS)('reaches dsh unchanged, pauses nothing and teaches nothing: $failure.message', async (fault) => {
    const host = await startHost(inTurn(fault))
    expect((await host.compact(inSession)).failure).toEqual(fault.failure)
    await host.compact(inSession)
    expect(host.takeForms()).toEqual(['none', 'none'])
  })

  test.each(FAULTS)('is tried again in the last chance, with the whole history: $failure.message', async (fault) => {
    const host = await startHost(inTurn(...Array(4).fill(fault)))
    expect(splitCheckpoint((await host.lastChance()).text).summary).toBe(SUMMARY)
    expect(Math.min(...host.requests.map(sizeOf))).toBeGreaterThan(longOutput(400).length)
    host.takeForms()
    await host.compact(inSession)
    expect(host.takeForms()).not.toContain('gated')
  })

  test.each([
    ['for about a minute', failing('PI_AI_ERROR', 'Overloaded'), [1, 2, 4, 8, 15, 15, 15]],
    ['as long as a header says', { failure: { ...FAULTS[2].failure, providerRetryAfterMs: 90_000 } }, [90]],
    ['as long as the message says', failing('RATE_LIMIT', '429 Try again in 50s'), [50, 50]],
    ['not at all, if it will last over two minutes', failing('RATE_LIMIT', '429 Try again in 600 seconds'), []],
  ])('is waited out %s, and that is said once', async (_, fault, waits) => {
    const host = await startHost(() => fault, { main: inTurn(OVERFLOW) })
    await host.ask()
    takeWaits()
    expect(splitCheckpoint((await host.lastChance()).text).modelFree).toBe(true)
    expect(takeWaits()).toEqual(waits)
    expect(host.lines.filter((line) => line.includes('Waiting'))).toHaveLength(Math.min(1, waits.length))
  })

  test('that comes for one form only is got round', async () => {
    const host = await startHost((request) => (request.tools ? failing('SERVER', 'oops', 500) : GOOD))
    const endings = []
    for (let step = 0; step < 3; step++) endings.push((await host.compact(inSession)).finish.kind)
    expect(endings).toContain('stop')
  })

  test('that is a time-out is not met at every step, and the user is told once', async () => {
    const host = await startHost(() => failing('TIMEOUT', 'stream idle timeout after 300000ms'), { supported: false })
    host.hitCache()
    for (let step = 0; step < 8; step++) await host.compact(inSession)
    expect(host.requests.length).toBeLessThanOrEqual(2)
    expect(host.rows).toEqual([expect.stringContaining('idle timeout')])
  })
})

test.each([failing('QUOTA', 'insufficient quota', 429), failing('AUTH', 'bad key', 401), MARKUP])(
  'the model that the user has picked since writes the summary: %#',
  async (answer) => {
    const host = await startHost(({ model }) => (model === 'stub' ? answer : GOOD))
    host.ctx.provide('systemPrompt', { assemble: async () => ({ variables: { provider: 'local', model: 'picked' } }) })
    expect((await host.compact(inSession)).blocks[0]).toEqual(text(SUMMARY))
    expect(host.rows).toEqual([])
  },
)

test.each([
  failing('AUTH', 'bad key', 401),
  failing('MISSING_CREDENTIAL'),
  failing('SOME_FUTURE_CODE'),
  { failure: { code: 'IMAGE_OFFLOAD_REQUIRED', message: 'too many images', offloadImages: 3 } },
])('$failure.code reaches dsh unchanged, and never leads to the last resort', async (answer) => {
  const host = await startHost(() => answer)
  for (let step = 0; step < 3; step++) expect((await host.lastChance()).failure).toEqual(answer.failure)
  expect(host.requests).toHaveLength(3)
})

test.each([failing('QUOTA', 'insufficient quota', 429), failing('HTTP_402', 'pay up', 402), rejection('retired')])(
  'where the test request gets $failure.code too, there is no last resort',
  async (answer) => {
    const host = await startHost(() => answer, { main: inTurn(OVERFLOW, answer) })
    await host.ask()
    expect((await host.lastChance()).finish.kind).toBe('error')
    expect(host.mainRequests).toHaveLength(2)
  },
)

test('cancelling stops everything, even on an adapter that ignores its signal', async () => {
  const controller = new AbortController()
  const host = await startHost(() => new Promise(() => controller.abort()))
  expect((await host.lastChance({ signal: controller.signal })).finish.kind).toBe('aborted')
  expect((await host.compact({ signal: controller.signal })).finish.kind).toBe('aborted')
  expect(host.requests.map(({ signal }) => signal.aborted)).toEqual([true])
})

test.each([
  ['other', MARKUP, ['other', 'other', 'stub']],
  ['local/other', failing('AUTH', 'no', 401), ['other', 'stub']],
  ['org/other', failing('SERVER', 'down', 503), ['org/other', 'stub']],
])("a reroute to %s that fails falls back to the session's own model", async (target, answer, models) => {
  const host = await startHost(({ model }) => (model === 'stub' ? GOOD : answer), {
    config: { reroute: { 'local/stub': target } },
  })
  expect((await host.compact()).finish.kind).toBe('stop')
  expect(host.requests.map(({ model }) => model)).toEqual(models)
  expect(host.lines.at(-1)).toMatch(/reroute failed.*local\/.*other/)
})

test('an unknown block in a reply is carried along', async () => {
  async function* reply() {
    yield { type: 'block-end', index: 0, block: { type: 'citation', url: 'x' } }
    yield { type: 'heartbeat' }
    yield { type: 'block-end', index: 1, block: text(SUMMARY) }
    yield { type: 'finish', reason: { kind: 'stop' } }
  }
  const host = await startHost(reply, { config: { record: false } })
  expect((await host.compact()).blocks).toEqual([{ type: 'citation', url: 'x' }, text(SUMMARY)])
})

describe('a failure', () => {
  test('is one short, inert line even when quiet, and the log gets every attempt', async () => {
    const answers = [
      CALL,
      { text: '\x1b[2J» (x) [empty]: «', usage: { inputTokens: 1, outputTokens: 9 } },
      { reasoning: 'hm' },
      MARKUP,
    ]
    const host = await startHost(inTurn(...answers), { config: { quiet: true } })
    const { blocks, failure } = await host.compact()
    expect(blocks).toEqual([])
    expect(causesInError(failure.message)).toEqual(['tool-call', 'not-checkpoint', 'reasoning-only', 'markup'])
    expect(failure.message).toMatch(/To fix it.*\\u001b\[2J/)
    expect(host.lines).toEqual([expect.stringMatching(/^dsh-tool-choice: Compaction failed.{1,200}\n$/)])
    expect(causesInError('summarization produced no text summary content')).toEqual([])
  })

  test("in the first release's words keeps its causes", () => {
    const stored =
      'dsh-tool-choice: no summary from local/stub, so the history is kept. Attempt 1 (warm, toolChoice none) [markup]: the model wrote tool-call markup as text «<tool_call>». Attempt 2 (gated, shrunk to step 1) [overflow]: the request was too large. To fix it, send summaries to another model with the reroute option; /compact tries again at once. Nothing was sent this time [paused], because the last tries failed.'
    expect(causesInError(stored)).toEqual(['markup', 'overflow', 'paused'])
  })

  test('of dsh, after a good summary, is not reported as a success', async () => {
    const host = await startHost(() => GOOD)
    host.emit('s', 'compaction/start', { turn: 1 })
    await host.compact(inSession)
    host.emit('s', 'compaction/end', { error: 'the history changed' })
    expect(host.lines).toEqual(['dsh-tool-choice: dsh kept the history: the history changed\n'])
  })
})

describe('a session that keeps failing', () => {
  const costOf = async (host, sessionId) => {
    await host.compact({ sessionId })
    return host.takeForms().length
  }

  test('pays less and less, until /compact, a new turn, an overflow or a success', async () => {
    let answer = MARKUP
    const host = await startHost(() => answer)
    const costs = []
    for (let step = 0; step < 9; step++) costs.push(await costOf(host, 's'))
    expect(costs).toEqual([4, 2, 0, 2, 0, 0, 0, 2, 0])
    expect(await costOf(host, 'another')).toBe(4)

    host.emit('s', 'compaction/start', { turn: null })
    expect(await costOf(host, 's')).toBe(4)
    host.emit('s', 'compaction/end', { error: 'failed' })
    expect(await costOf(host, 's')).toBe(0)
    host.emit('s', 'turn/start')
    expect(await costOf(host, 's')).toBe(2)
    expect(splitCheckpoint((await host.lastChance()).text).modelFree).toBe(true)
    answer = GOOD
    expect(splitCheckpoint((await host.lastChance()).text).summary).toBe(SUMMARY)
    host.takeForms()
    answer = MARKUP
    expect(await costOf(host, 's')).toBe(4)
  })

  test('is forgotten once a thousand others have run', async () => {
    const host = await startHost(() => MARKUP)
    await costOf(host, 's')
    for (let other = 0; other < 1000; other++) host.emit(`other-${other}`, 'turn/start')
    expect(await costOf(host, 's')).toBe(4)
  })

  test('does not change the attempts of one that runs beside it', async () => {
    const host = await startHost(({ sessionId }) => (sessionId === 'bad' ? MARKUP : GOOD))
    const [bad, good] = await Promise.all(['bad', 'good'].map((sessionId) => host.compact({ sessionId })))
    expect([bad.finish.kind, good.finish.kind]).toEqual(['error', 'stop'])
    expect(host.requests.filter(({ sessionId }) => sessionId === 'good').map(formOf)).toEqual(['none'])
  })

  test('dies only if the last resort is turned off', async () => {
    const host = await startHost(() => MARKUP, { config: { lastResort: false } })
    expect((await host.lastChance()).finish.kind).toBe('error')
  })
})

describe('where only the request can be read', () => {
  const asCheckpoint = (content) => ({
    role: 'user',
    content: [text(`Preamble.\n\n<compacted-summary>`), text(content), text('</compacted-summary>')],
    source: { kind: 'compact-checkpoint', compactionId: 'unknown' },
  })
  const after = (earlier, words) => ({
    messages: [asCheckpoint(earlier), said(words), ...toolTurn(words, longOutput(200)), user(INSTRUCTION)],
  })

  test('the record and the last good summary are carried from checkpoint to checkpoint, once', async () => {
    const host = await startHost((request) => (sizeOf(request) > 15_000 ? GOOD : MARKUP))
    let { text: saved } = await host.compact()
    for (const words of ['Second.', 'Third.', 'Fourth.']) saved = (await host.lastChance(after(saved, words))).text
    const { summary, record, modelFree } = splitCheckpoint(saved)
    expect(modelFree).toBe(true)
    expect(summary.split(SUMMARY)).toHaveLength(2)
    expect(record.match(/^\w.*\.$/gm).slice(1)).toEqual(['Fix the flaky login test.', 'Second.', 'Third.', 'Fourth.'])
  })

  test('summarizing a checkpoint alone does not wear its record down', async () => {
    const long = `${SUMMARY}\n${longOutput(30).toUpperCase().replaceAll('0', '-')}`
    const usage = { inputTokens: 1, outputTokens: 20 }
    let answer = { text: long, usage }
    const host = await startHost(() => answer)
    const rules = longOutput(40)
    const { text: first } = await host.compact({
      messages: [said(rules), ...toolTurn('a', longOutput(400)), user(INSTRUCTION)],
    })
    const alone = { messages: [asCheckpoint(first), user(INSTRUCTION)] }
    answer = { text: `${long}\n- The suite takes about four minutes, and it must be run from the top folder.`, usage }
    expect((await host.compact(alone)).finish.kind).toBe('error')
    answer = {
      text: checkpoint({ titles: TITLES.slice(0, 2), bodies: ['Fix login.', 'Timers.'] }),
      usage,
    }
    expect((await host.compact(alone)).text).toContain(rules)
  })

  test('a record that the model hands back does not nest', async () => {
    let answer = GOOD
    const host = await startHost(() => answer)
    const { text: first } = await host.compact()
    const next = checkpoint().replace('Run the suite again.', 'Ship it, now that the suite passes.')
    answer = { text: `${next}\n\n${splitCheckpoint(first).record}` }
    expect(splitCheckpoint((await host.compact(after(first, 'Second.'))).text).summary).toBe(next)
  })
})

test('an engine that asks for JSON gets nothing but its JSON', async () => {
  const json = '{"goal": "Fix the flaky login test", "next": "Run the suite again"}'
  const host = await startHost(() => ({ text: json }))
  const messages = [said('Go'), ...toolTurn('a', longOutput(100)), user('Summarize. Respond with a JSON object.')]
  expect((await host.compact({ messages })).text).toBe(json)
})

describe('a summary of over a quarter of the window', () => {
  const usage = { inputTokens: 1, outputTokens: 1 }
  const long = { text: `${SUMMARY}\n${longOutput(300).toUpperCase()}`, usage }

  test.each([
    ['is replaced by a briefer one', { ...GOOD, usage }, SUMMARY],
    ['stands if a call comes', CALL, long.text],
    ['stands if an error comes', failing('SERVER', 'down', 503), long.text],
    ['stands if a longer one comes', { text: `${long.text}\n- And more.`, usage }, long.text],
  ])('%s', async (_, second, saved) => {
    const host = await startHost(inTurn(long, second), { window: 12_000 })
    expect((await host.compact(inSession)).blocks[0].text).toBe(saved)
    expect(host.requests.map((request) => /be brief/.test(lastText(request)))).toEqual([false, true])
    expect(host.rows).toEqual([])
  })
})
