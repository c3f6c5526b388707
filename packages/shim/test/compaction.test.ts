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
    [{ hits: true, supported: true, model: 'deepseek-v4' }, 'cached'],
    [{ hits: true, supported: true, api: 'anthropic-messages' }, 'cached'],
    [{ hits: false, supported: true, model: 'deepseek-v4' }, 'none'],
    [{ hits: true, supported: true, strategy: 'gate' }, 'gated'],
    [{ hits: false, supported: true, strategy: 'cache-first' }, 'cached'],
  ])('%j is %s', async ({ hits, supported, model = 'stub', api, strategy }, form) => {
    const host = await startHost(() => GOOD, { supported, config: { strategy } })
    if (hits) host.hitCache({ provider: 'local', model, replayState: { response: { api } } })
    await host.compact({ ...inSession, model })
    expect(host.takeForms()).toEqual([form])
  })

  test('drops `none` after it has missed a warm cache twice in a row, not once', async () => {
    const reply = (cached) => ({
      ...GOOD,
      usage: { inputTokens: 9500 - cached, cacheReadTokens: cached, outputTokens: 1 },
    })
    const host = await startHost(inTurn(GOOD, reply(0), reply(9400), reply(0), reply(0)))
    host.hitCache()
    await Array.fromAsync(
      host.ctx.llm.stream(Object.freeze({ provider: 'local', model: 'stub', messages: [said('Go')], ...inSession })),
    )
    host.takeForms()
    for (let step = 0; step < 5; step++) await host.compact(inSession)
    expect(host.takeForms()).toEqual(['none', 'none', 'none', 'none', 'cached'])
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

  test('that came once costs no compaction its cache', async () => {
    const host = await startHost(inTurn(CALL, GOOD, CALL, CALL), { supported: false })
    host.hitCache()
    for (let round = 0; round < 3; round++) await host.compact(inSession)
    expect(host.takeForms()).toEqual(['cached', 'cached', 'cached', 'cached', 'gated', 'cached'])
  })

  test('that came three times in a row gates the route, which is tried again now and then', async () => {
    let calls = true
    const host = await startHost((request) => (calls && request.tools ? CALL : GOOD), { supported: false })
    host.hitCache()
    const rounds = []
    for (let round = 0; round < 14; round++) {
      calls = round < 10
      await host.compact(inSession)
      rounds.push(
        host
          .takeForms()
          .map(([letter]) => letter)
          .join(''),
      )
    }
    expect(rounds.join(' ')).toBe('ccg cg cg g g g g cg g g g g c c')
  })

  test('teaches nothing if another plugin had changed the request', async () => {
    const host = await startHost(({ tools, messages }) => (tools || messages.length < 4 ? GOOD : MARKUP), {
      supported: false,
    })
    host.hitCache()
    const unload = host.ctx.on('llm/stream', (request, next) => delete request.tools && next())
    for (let round = 0; round < 4; round++) await host.compact(inSession)
    unload()
    host.takeForms()
    await host.compact(inSession)
    expect(host.takeForms()).toEqual(['cached'])
  })

  test('that a full window cuts to a stump is followed by a smaller request, not by a plea to be brief', async () => {
    const stump = { text: '##', finish: 'max-tokens', usage: { inputTokens: 9000, outputTokens: 1 } }
    const host = await startHost(inTurn(stump), { supported: false, window: 12_288 })
    await host.compact({ messages: [said('Go'), ...toolTurn('a', longOutput(400)), user(INSTRUCTION)] })
    expect(sizeOf(host.requests[1])).toBeLessThan(0.8 * sizeOf(host.requests[0]))
    expect(lastText(host.requests[1])).toBe(INSTRUCTION)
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

describe('a rejected request', () => {
  const image = { type: 'image', attachment: { id: 1 } }
  const messages = [said('Go'), message('user', image), ...toolTurn('a', longOutput(400)), user(INSTRUCTION)]
  const hasImage = (request) => JSON.stringify(request.messages).includes('"image"')
  const repeatsRole = ({ messages }) => messages.some(({ role }, index) => role === messages[index - 1]?.role)

  test.each([
    ['none, after the ban was suspected', (request) => request.toolChoice, rejection('no', 404), 3],
    ['none, in a 403', (request) => request.toolChoice, failing('AUTH', '403 tool_choice is not on your plan'), 2],
    ['the ban', (request) => request.logitBias, rejection('bad field'), 2],
    ['a stated cap', ({ maxTokens }) => maxTokens > 600, rejection('max_tokens 范围是 [1, 600]'), 3],
    ['a cap that is named by its value', ({ maxTokens }) => maxTokens > 700, rejection('1000 ist nicht erlaubt'), 2],
    ['a cap, without a word', ({ maxTokens }) => maxTokens > 700, rejection(''), 4],
    ['a cap that cannot be afforded', ({ maxTokens }) => maxTokens > 700, failing('QUOTA', 'fewer max_tokens', 402), 2],
  ])('for %s is mended, and the route pays once', async (_, offends, refusal, requests) => {
    const host = await startHost((request) => (offends(request) ? refusal : GOOD), {
      cap: 700,
      config: { banToken: 7 },
    })
    await host.compact({ messages })
    expect(host.takeForms()).toHaveLength(requests)
    await host.compact({ messages })
    expect(host.requests).toHaveLength(1)
    expect(JSON.stringify(host.requests[0].messages)).toContain(JSON.stringify(longOutput(400)))
  })

  test.each([
    ['images', hasImage, rejection('At most 2 image(s)'), [2, 2, 2, 1]],
    ['images, without a word', hasImage, rejection('', 422), [6, 2, 2, 1]],
    ['roles, in a 500', repeatsRole, failing('SERVER', 'Conversation roles must alternate', 500), [2, 2, 2, 1]],
  ])(
    'for %s is mended at the cost of the cache, so the cure must be needed three times',
    async (_, offends, refusal, costs) => {
      const host = await startHost((request) => (offends(request) ? refusal : GOOD), { cap: 700 })
      for (const cost of costs) {
        await host.compact({ messages })
        expect(JSON.stringify(host.requests.at(-1).messages)).toContain(JSON.stringify(longOutput(400)).slice(1, -1))
        expect(host.takeForms()).toHaveLength(cost)
      }
    },
  )

  test.each([
    ['a higher cap', { maxTokens: 50_000 }],
    ['the effort', { maxTokens: 1000, reasoningEffort: 'max' }],
  ])("gets %s of the session's main requests, from then on", async (_, settings) => {
    const isLikeMain = (request) => Object.entries(settings).every(([key, value]) => request[key] === value)
    const host = await startHost((request) => (isLikeMain(request) ? GOOD : rejection('不行')), {
      efforts: ['high', 'max'],
    })
    host.session.requestHeader = () => ({ config: { provider: 'local', model: 'stub', ...settings } })
    await host.compact(inSession)
    expect(new Set(host.requests.splice(0).map(sizeOf)).size).toBe(1)
    expect((await host.compact(inSession)).finish.kind).toBe('stop')
    expect(host.takeForms()).toEqual(['none'])
  })

  test.each(['input too long', '输入过长', 'mistral-large is retired'])(
    'as "%s" shrinks only when the task would end',
    async (words) => {
      const host = await startHost((request) => (sizeOf(request) > 15_000 ? rejection(words) : GOOD))
      expect((await host.compact(inSession)).finish.kind).toBe('error')
      expect(Math.min(...host.requests.map(sizeOf))).toBeGreaterThan(15_000)
      expect(splitCheckpoint((await host.lastChance()).text).summary).toBe(SUMMARY)
    },
  )

  test('teaches only the change that helped, and only its own route', async () => {
    const host = await startHost((request) => (hasImage(request) ? rejection('') : GOOD), { cap: 700 })
    for (let round = 0; round < 3; round++) await host.compact({ messages })
    host.takeForms()
    await host.compact({ messages })
    await host.compact({ messages, model: 'other' })
    expect(host.requests.slice(0, 2).map((sent) => [formOf(sent), sent.maxTokens, hasImage(sent)])).toEqual([
      ['none', 1000, false],
      ['none', 1000, true],
    ])
  })

  test('may be the gate, unless the strategy insists on it', async () => {
    const answer = (request) => (request.tools ? GOOD : rejection('tools are required'))
    const host = await startHost(answer, { supported: false, config: { strategy: { 'local/strict': 'gate' } } })
    expect((await host.compact()).finish.kind).toBe('stop')
    host.takeForms()
    await host.compact({ model: 'strict' })
    expect(new Set(host.takeForms())).toEqual(new Set(['gated']))
  })
})

describe('running out of room', () => {
  const thinking = { reasoning: 'Hmm.', finish: 'max-tokens' }
  const cut = (outputTokens, start = SUMMARY.slice(0, 150), finish = 'max-tokens') => ({
    text: start,
    finish,
    usage: { inputTokens: 1, outputTokens },
  })

  test('reasoning gets each lower effort that the provider takes, then a larger cap', async () => {
    const host = await startHost(inTurn(thinking, rejection('cannot be off'), thinking), {
      efforts: ['high', 'low', 'off'],
    })
    await host.compact()
    const sent = host.requests.map(({ reasoningEffort, maxTokens }) => `${reasoningEffort} ${maxTokens}`)
    expect(sent).toEqual(['undefined 1000', 'off 1000', 'low 1000', 'low 2000'])
  })

  test.each([
    ['a summary at its cap', cut(1000), 'none 2000'],
    ['one that the provider calls complete', cut(1000, undefined, 'stop'), 'none 2000'],
    ['a loop', cut(1000, 'I will read the file now.\n'.repeat(150)), 'none 1000 brief'],
    ['a copied file', cut(1000, longOutput(80)), 'none 1000 brief'],
    ["a summary at the server's own cap", cut(300), 'none 1000 brief'],
    [
      'one longer than the history',
      { text: `${SUMMARY}\n${longOutput(500).toUpperCase().slice(0, 15_000)}` },
      'none 1000 brief',
      200,
    ],
  ])('%s', async (_, reply, retry, lines = 400) => {
    const host = await startHost(inTurn(reply))
    await host.compact({ messages: [said('Go'), ...toolTurn('a', longOutput(lines)), user(INSTRUCTION)] })
    const sent = host.requests[1]
    expect(`${formOf(sent)} ${sent.maxTokens}${/be brief/.test(lastText(sent)) ? ' brief' : ''}`).toBe(retry)
  })

  test('a cap that one odd error lowered is raised again when a summary needs it', async () => {
    const host = await startHost(inTurn(rejection('max_tokens'), GOOD, cut(700)), { cap: 700 })
    for (let round = 0; round < 3; round++) await host.compact()
    expect(host.requests.map(({ maxTokens }) => maxTokens)).toEqual([1000, 700, 700, 1000, 1000])
  })

  test('a reply that a full window cut short gets a smaller request', async () => {
    const host = await startHost(inTurn(cut(3)), { window: 9000 })
    await host.compact()
    expect(sizeOf(host.requests[1])).toBeLessThan(0.75 * sizeOf(host.requests[0]))
  })
})

describe('a request that is too large', () => {
  test.each([OVERFLOW, rejection('Payload', 413)])('shrinks in growing steps: $failure.message', async (overflow) => {
    const host = await startHost(() => overflow)
    await host.compact()
    const sizes = host.requests.map(sizeOf)
    for (const step of [1, 2, 3]) expect(sizes[step]).toBeLessThan(0.75 * sizes[step - 1])
  })

  test('goes straight under a stated limit, which is believed from the third time', async () => {
    const host = await startHost((request) => {
      const tokens = Math.ceil(sizeOf(request) / 4) + request.maxTokens
      return tokens > 2500 ? failing('RATE_LIMIT', `Limite 2,500, demandé ${tokens}`, 429) : GOOD
    })
    for (let round = 0; round < 4; round++) await host.compact()
    expect(host.takeForms()).toEqual(['none', 'gated', 'none', 'gated', 'none', 'gated', 'gated'])
  })

  test('reads a limit in characters as characters', async () => {
    const host = await startHost((request) =>
      sizeOf(request) > 8000 ? rejection(`At most 8000 characters, got ${sizeOf(request)}`) : GOOD,
    )
    await host.compact()
    expect(host.takeForms()).toEqual(['none', 'gated'])
  })

  test('together with its cap gets the cap that is left, and keeps its history', async () => {
    const host = await startHost((request) => {
      const input = Math.ceil(sizeOf(request) / 4)
      const words = `inputs + max_new_tokens must be <= 9000. Given: ${input} and ${request.maxTokens}`
      return input + request.maxTokens > 9000 ? rejection(words, 422) : GOOD
    })
    await host.compact({ maxTokens: 8192 })
    expect(host.takeForms()).toEqual(['none', 'none'])
  })

  test("cuts the user's text last, in the middle and with a mark", async () => {
    const paste = `START ${longOutput(4000)} END`
    const host = await startHost((request) => (sizeOf(request) > 4 * 8000 ? OVERFLOW : GOOD), { window: 8000 })
    const { text } = await host.compact({ messages: [said(paste), user(INSTRUCTION)] })
    expect(host.requests).toHaveLength(2)
    for (const shown of [JSON.stringify(host.requests[1].messages), text])
      expect(shown).toMatch(/START[^]*left out[^]*END/)
  })

  test('is seen where the server silently drops what does not fit', async () => {
    const usageOf = (request) => ({
      inputTokens: sizeOf(request) > 12_000 ? 200 : sizeOf(request) / 4,
      outputTokens: 90,
    })
    const host = await startHost((request) => ({ ...GOOD, usage: usageOf(request) }), { supported: false })
    expect((await host.compact()).finish.kind).toBe('stop')
    expect(host.requests.map((request) => sizeOf(request) > 12_000)).toEqual([true, false])
  })

  test('is not sent again when there is nothing to shrink', async () => {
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
    failing('TRANSPORT', 'fetch failed'),
    failing('STREAM_CLOSED'),
    failing('QUOTA', 'Quota exceeded for requests per minute', 429),
  ]

  test.each(FAULTS)('reaches dsh unchanged, pauses nothing and teaches nothing: $failure.message', async (fault) => {
    const host = await startHost(inTurn(fault, fault))
    for (let step = 0; step < 2; step++) expect((await host.compact(inSession)).failure).toEqual(fault.failure)
    await host.compact(inSession)
    expect(host.takeForms()).toEqual(['none', 'none', 'none'])
  })

  test.each(FAULTS)('is tried again in the last chance, with the whole history: $failure.message', async (fault) => {
    const host = await startHost(inTurn(...Array(4).fill(fault)))
    expect(splitCheckpoint((await host.lastChance()).text).summary).toBe(SUMMARY)
    expect(new Set(host.requests.map(sizeOf)).size).toBe(1)
    host.takeForms()
    await host.compact(inSession)
    expect(host.takeForms()).toEqual(['none'])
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

  test('that is a timeout of the gate is followed by the cached request', async () => {
    const host = await startHost((request) => (request.tools ? GOOD : failing('TIMEOUT')), { supported: false })
    await host.compact()
    expect(host.takeForms()).toEqual(['gated', 'cached'])
  })

  test('that comes for one form only is believed once another has worked three times', async () => {
    const host = await startHost((request) => (request.toolChoice ? failing('SERVER', 'oops', 500) : GOOD))
    for (let step = 0; step < 10; step++) await host.compact(inSession)
    const round = ['none', 'none', 'none', 'cached']
    expect(host.takeForms()).toEqual([...round, ...round, ...round, 'cached'])
  })
})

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
    let answer = { text: long }
    const host = await startHost(() => answer)
    const rules = longOutput(40)
    const { text: first } = await host.compact({
      messages: [said(rules), ...toolTurn('a', longOutput(400)), user(INSTRUCTION)],
    })
    const alone = { messages: [asCheckpoint(first), user(INSTRUCTION)] }
    answer = { text: `${long}\n- The suite takes about four minutes, and it must be run from the top folder.` }
    expect((await host.compact(alone)).finish.kind).toBe('error')
    answer = {
      text: checkpoint({ titles: TITLES.slice(0, 2), bodies: ['Fix login.', 'Timers.'] }),
      usage: { inputTokens: 1, outputTokens: 20 },
    }
    const again = await host.compact(alone)
    expect(again.text, again.failure?.message).toContain(rules)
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
