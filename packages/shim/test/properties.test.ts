import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { judge } from '../src/index.ts'
import { ReplyAssembler } from '../src/reply/assembler.ts'
import { deepFreeze, INSTRUCTION, longOutput, message, SUMMARY, text, toolTurn, user } from './fixtures.ts'
import { failing, GOOD, inTurn, startHost } from './host.ts'
import { NO_SUMMARIES, REAL_SUMMARIES } from './replies.ts'

const seed = 5521
const known = fc.constantFrom(...Object.values(REAL_SUMMARIES), ...Object.values(NO_SUMMARIES).flat())
const fragment = fc.constantFrom('\n', '\r\n', ' ', '`', '```', '~~~\n', '<think>', '</think>', '<invoke', 'r>', '😀')
const replies = fc.array(fc.oneof(known, fragment), { minLength: 1, maxLength: 5 }).map((parts) => parts.join(''))

function streamedVerdict(reply, sizes) {
  const assembler = new ReplyAssembler(8192)
  for (let start = 0, piece = 0; start < reply.length; piece++) {
    const end = start + sizes[piece % sizes.length]
    assembler.push({ type: 'text-delta', index: 0, text: reply.slice(start, end) })
    start = end
  }
  assembler.push({ type: 'finish', reason: { kind: 'stop' } })
  return judge(assembler.reply)
}

test('the verdict does not depend on how the stream is chunked', async () => {
  const property = fc.property(replies, fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }), (reply, sizes) => {
    const { cause, content } = judge({ content: [text(reply)] })
    const streamed = streamedVerdict(reply, sizes)
    expect([streamed.cause, streamed.content]).toEqual([cause, content])
  })
  await fc.assert(property, { seed, numRuns: 1500 })
})

const setbacks = fc.constantFrom(
  { call: true },
  { text: '<tool_call>' },
  { text: 'Hello.' },
  { reasoning: 'Hmm.', finish: 'max-tokens' },
  { text: '## Primary', finish: 'max-tokens', usage: { inputTokens: 1, outputTokens: 1 } },
  failing('EMPTY_RESPONSE'),
  failing('INVALID_REQUEST', 'no', 400),
  failing('CONTEXT_WINDOW_EXCEEDED'),
)
const words = fc.oneof(fc.string({ unit: 'binary', minLength: 1 }), fc.constant(`@@0 <|x|> ${longOutput(90)}`))
const turns = fc.oneof(
  words.map((said) => ({ said, messages: [user(said)] })),
  fc.nat(200).map((lines) => ({ messages: toolTurn('id', longOutput(lines)) })),
  fc.constant({ messages: [message('assistant', text(longOutput(60)))] }),
)
const hosts = fc.record({
  supported: fc.boolean(),
  efforts: fc.constantFrom(undefined, ['off', 'high']),
  config: fc.record({ strategy: fc.constantFrom('auto', 'cache-first', 'gate'), toolResultMaxChars: fc.nat(500) }),
})

test("whatever goes wrong: input intact, the user's words in every attempt, four distinct requests at most", async () => {
  const property = fc.asyncProperty(
    fc.array(turns),
    fc.array(setbacks, { maxLength: 5 }),
    hosts,
    async (history, answers, options) => {
      const messages = deepFreeze([...history.flatMap((turn) => turn.messages), user(INSTRUCTION)])
      const before = structuredClone(messages)
      const host = await startHost(inTurn(...answers, GOOD), options)
      const { blocks, finish } = await host.compact({ messages })

      expect(messages).toEqual(before)
      expect(host.requests.length).toBeLessThanOrEqual(4)
      expect(new Set(host.requests.map((request) => JSON.stringify(request))).size).toBe(host.requests.length)
      for (const request of host.requests) {
        const sent = request.messages.flatMap(({ content }) => content.map((block) => block.text)).join('')
        for (const { said = INSTRUCTION } of [...history, {}]) expect(sent).toContain(said)
      }
      const answered = host.requests.length > answers.length
      expect([finish.kind, blocks]).toEqual(answered ? ['stop', [text(SUMMARY)]] : ['error', []])
    },
  )
  await fc.assert(property, { seed, numRuns: 200 })
})

test('judging time is linear in the reply', async () => {
  // A ratio of this process's own CPU time, so a slow or busy machine does not matter. Quadratic work would give 256.
  const cost = (reply) => {
    const samples = [0, 1, 2].map(() => {
      const start = process.threadCpuUsage()
      for (const expectation of [undefined, { kind: 'free-form' }]) judge({ content: [text(reply)] }, expectation)
      const { user, system } = process.threadCpuUsage(start)
      return user + system
    })
    return Math.max(1000, Math.min(...samples))
  }
  const pieces = [
    ' ',
    '\n',
    '`',
    '~',
    '<',
    '[',
    '{',
    '"',
    '#',
    '*',
    '>',
    ':',
    'a',
    '- ',
    '<think>',
    '</think>',
    '```\n',
    '<|a|>',
  ]
  const units = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 3 }).map((parts) => parts.join(''))
  const property = fc.property(units, (unit) => {
    const replyOf = (length) => `${SUMMARY}\nx${unit.repeat(length / unit.length)}x`
    expect(cost(replyOf(64_000)) / cost(replyOf(4000))).toBeLessThan(100)
  })
  await fc.assert(property, { seed, numRuns: 40, examples: pieces.map((piece) => [piece]), endOnFailure: true })
})
