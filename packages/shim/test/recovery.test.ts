import { describe, expect, test, vi } from 'vitest'
import { causesInError } from '../src/index.ts'
import { INSTRUCTION, SUMMARY, text, toolTurn, user } from './fixtures.ts'
import { failing, formOf, GOOD, inTurn, startHost } from './host.ts'

const CALL = { call: true }
const MARKUP = { text: '<tool_call>{}' }
const OVERFLOW = failing('CONTEXT_WINDOW_EXCEEDED')
const sizeOf = (request) => JSON.stringify(request.messages).length

test('a call gets a correction on the same prefix, then the gate, and usage adds up', async () => {
  const host = await startHost(inTurn(CALL, MARKUP))
  const { blocks, usage } = await host.compact()
  expect(host.requests[1].messages.slice(0, -1)).toEqual(host.requests[0].messages)
  expect(host.takeForms()).toEqual(['none', 'none', 'gate'])
  expect(blocks).toEqual([text(SUMMARY)])
  expect(usage).toEqual({ inputTokens: 30, outputTokens: 3000, cacheReadTokens: 15 })
  expect(host.lines).toEqual([
    expect.stringMatching(/^dsh-tool-choice: .*tool-call.*markup.*15 cached and 30 uncached.*\n$/),
  ])
})

describe('a refused form', () => {
  test.each([
    failing('INVALID_REQUEST', 'no', 400),
    failing('PI_AI_ERROR', '422 unprocessable'),
    failing('SERVER', 'oops', 500),
    failing('TRANSPORT', '404 no connection matches this request'),
    failing('AUTH', '403 tool_choice is not on your plan'),
  ])('is dropped and remembered for its route: $failure.message', async (refusal) => {
    const host = await startHost((request) => (request.toolChoice ? refusal : GOOD))
    await host.compact()
    await host.compact()
    await host.compact({ model: 'other' })
    expect(host.takeForms()).toEqual(['none', 'plain', 'plain', 'none', 'plain'])
  })

  test('is not remembered until another has worked, nor for ever', async () => {
    const outage = failing('SERVER', 'down', 503)
    const host = await startHost(inTurn(outage, outage, outage, outage))
    await host.compact()
    await host.compact()
    vi.setSystemTime(Date.now() + 61 * 60_000)
    await host.compact().finally(() => vi.useRealTimers())
    expect(host.takeForms()).toEqual(['none', 'plain', 'gate', 'none', 'plain', 'none'])
  })

  test('may be the gate, unless the strategy insists on it', async () => {
    const answer = (request) => (request.tools ? GOOD : failing('INVALID_REQUEST', 'tools are required', 400))
    const host = await startHost(answer, { supported: false, config: { strategy: { 'local/strict': 'gate' } } })
    await host.compact()
    expect(host.takeForms()).toEqual(['gate', 'plain'])
    await host.compact({ model: 'strict' })
    expect(new Set(host.takeForms())).toEqual(new Set(['gate']))
  })

  test('may be the token ban, which is dropped before `none` is blamed', async () => {
    const answer = (request) => (request.logitBias ? failing('INVALID_REQUEST', 'bad field', 400) : GOOD)
    const host = await startHost(answer, { config: { banToken: { local: 7 } } })
    await host.compact()
    expect(host.takeForms()).toEqual(['none', 'none'])
  })
})

describe('running out of room', () => {
  const thinking = { reasoning: 'Hmm.', finish: 'max-tokens' }

  test('reasoning gets the lowest effort, then a larger cap', async () => {
    const host = await startHost(inTurn(thinking, thinking), { efforts: ['high', 'low'] })
    await host.compact()
    const sent = host.requests.map(({ reasoningEffort, maxTokens }) => `${reasoningEffort} ${maxTokens}`)
    expect(sent).toEqual(['undefined 1000', 'low 1000', 'low 2000'])
  })

  test('a reply cut at its cap gets a larger one; a clamped one gets a smaller request', async () => {
    const cut = (outputTokens) => ({
      text: '## Primary',
      finish: 'max-tokens',
      usage: { inputTokens: 1, outputTokens },
    })
    const host = await startHost(inTurn(cut(1000), GOOD, cut(3)))
    await host.compact()
    await host.compact()
    const sent = host.requests.map((request) => `${formOf(request)} ${request.maxTokens}`)
    expect(sent).toEqual(['none 1000', 'none 2000', 'none 1000', 'gate 1000'])
    expect(sizeOf(host.requests[3])).toBeLessThan(sizeOf(host.requests[2]) / 2)
  })

  test('a cap that the provider blames is halved', async () => {
    const tooMany = failing('INVALID_REQUEST', 'max_tokens must be at most 600', 400)
    const host = await startHost(({ maxTokens }) => (maxTokens > 600 ? tooMany : GOOD))
    await host.compact()
    expect(host.requests.map(({ maxTokens }) => maxTokens)).toEqual([1000, 500])
  })

  test.each([OVERFLOW, failing('INVALID_REQUEST', 'Payload', 413), failing('PI_AI_ERROR', 'input too long')])(
    'overflow shrinks in large steps: $failure.message',
    async (overflow) => {
      const host = await startHost(() => overflow)
      await host.compact()
      const sizes = host.requests.map(sizeOf)
      expect(sizes).toHaveLength(4)
      for (const step of [1, 2, 3]) expect(sizes[step]).toBeLessThan(0.65 * sizes[step - 1])
    },
  )
})

test.each([
  failing('AUTH', 'bad key', 401),
  failing('QUOTA'),
  failing('RATE_LIMIT', 'too many tokens per minute'),
  failing('HTTP_402', 'pay up', 402),
  failing('MISSING_CREDENTIAL'),
  failing('TRANSPORT', 'fetch failed'),
])('$failure.code is passed on as it is, and pauses nothing', async (answer) => {
  const host = await startHost(() => answer, { config: { quiet: true } })
  for (let step = 0; step < 3; step++) expect((await host.compact({ sessionId: 's' })).failure).toEqual(answer.failure)
  expect(host.requests).toHaveLength(3)
  expect(host.lines).toHaveLength(3)
})

test('cancelling stops everything, even on an adapter that ignores its signal', async () => {
  const controller = new AbortController()
  const host = await startHost(() => new Promise(() => controller.abort()))
  expect((await host.compact({ signal: controller.signal })).finish.kind).toBe('aborted')
  expect((await host.compact({ signal: controller.signal })).finish.kind).toBe('aborted')
  expect(host.requests.map(({ signal }) => signal.aborted)).toEqual([true])
})

test('an endless reply is cut off', async () => {
  let sent = 0
  async function* endless() {
    for (;;) yield { type: 'text-delta', index: 0, text: `${sent++}`.padEnd(100) }
  }
  const host = await startHost(inTurn(endless()))
  expect((await host.compact()).blocks).toEqual([text(SUMMARY)])
  expect(sent).toBeLessThan(500)
})

test('an unknown block in a reply is carried along', async () => {
  async function* reply() {
    yield { type: 'block-end', index: 0, block: { type: 'citation', url: 'x' } }
    yield { type: 'heartbeat' }
    yield { type: 'block-end', index: 1, block: text(SUMMARY) }
    yield { type: 'finish', reason: { kind: 'stop' } }
  }
  const host = await startHost(reply)
  expect((await host.compact()).blocks).toEqual([{ type: 'citation', url: 'x' }, text(SUMMARY)])
})

test('a failure lists every attempt on one inert line, even when quiet', async () => {
  const answers = [CALL, { text: '\x1b[2J» (x) [empty]: «' }, { reasoning: 'hm' }, MARKUP]
  const host = await startHost(inTurn(...answers), { config: { quiet: true } })
  const { blocks, failure } = await host.compact()
  expect(blocks).toEqual([])
  expect(causesInError(failure.message)).toEqual(['tool-call', 'not-checkpoint', 'reasoning-only', 'markup'])
  expect(failure.message).toMatch(/\\u001b\[2J.*To fix it/)
  expect(host.lines).toEqual([`${failure.message}\n`])
  expect(causesInError('summarization produced no text summary content')).toEqual([])
})

describe('a session that keeps failing', () => {
  const costOf = async (host, sessionId) => {
    await host.compact({ sessionId })
    return host.takeForms().length
  }

  test('pays less and less, until /compact, an overflow or a success', async () => {
    let answer = MARKUP
    const host = await startHost(() => answer)
    const costs = []
    for (let step = 0; step < 9; step++) costs.push(await costOf(host, 's'))
    expect(costs).toEqual([4, 1, 0, 1, 0, 0, 0, 1, 0])
    expect(await costOf(host, 'another')).toBe(4)

    host.emit('s', 'compaction/start', { turn: null })
    expect(await costOf(host, 's')).toBe(4)
    host.emit('s', 'compaction/start', { turn: 1 })
    expect(await costOf(host, 's')).toBe(0)
    host.ctx.waterfall('agent/request-error', { agent: { session: { id: 's' } }, ...OVERFLOW }, () => {})
    answer = GOOD
    expect(await costOf(host, 's')).toBe(1)
    host.emit('s', 'compaction/end')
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
})

describe('a `none` request that missed the cache', () => {
  const [HIT, MISS] = [9000, 0].map((cached) => ({
    inputTokens: 9500 - cached,
    cacheReadTokens: cached,
    outputTokens: 1,
  }))

  test.each([
    ['main requests hit it', { main: HIT }, 'plain'],
    ['main requests miss it too', { main: MISS }, 'none'],
    ['the hits were on another model', { main: HIT, model: 'other' }, 'none'],
    ['the pruner had just broken the prefix', { main: HIT, next: 'compaction/prune' }, 'none'],
    ['the cache had time to expire', { main: HIT, idleMinutes: 6 }, 'none'],
  ])('%s', async (_, { main, model = 'stub', next = 'step/end', idleMinutes = 0 }, laterForm) => {
    const host = await startHost(() => ({ ...GOOD, usage: MISS }))
    host.emit('s', 'assistant/message', { usage: main, message: { source: { provider: 'local', model } } })
    host.emit('s', next)
    vi.setSystemTime(Date.now() + idleMinutes * 60_000)
    await host.compact({ sessionId: 's' }).finally(() => vi.useRealTimers())
    await host.compact({ sessionId: 's' })
    expect(host.takeForms()).toEqual(['none', laterForm])
  })
})

test('a request with nothing to shrink is not sent again', async () => {
  const host = await startHost(() => OVERFLOW, { supported: false })
  await host.compact({ system: undefined, messages: [user('Go'), ...toolTurn('a', 'ok'), user(INSTRUCTION)] })
  expect(host.requests).toHaveLength(1)
})
