import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { deepFreeze, INSTRUCTION, longOutput, message, SUMMARY, text, toolTurn, user } from './fixtures.ts'
import { failing, GOOD, inTurn, startHost } from './host.ts'

const seed = 5521
const OVERFLOW = 'CONTEXT_WINDOW_EXCEEDED'

const setbacks = fc.constantFrom(
  { call: true },
  { text: '<tool_call>' },
  { text: 'Hello.' },
  { reasoning: 'Hmm.', finish: 'max-tokens' },
  { text: '## Primary', finish: 'max-tokens', usage: { inputTokens: 1, outputTokens: 1 } },
  failing('EMPTY_RESPONSE'),
  failing('INVALID_REQUEST', 'no', 400),
  failing(OVERFLOW),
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

test("whatever goes wrong: input intact, the user's words whole until there was no room, eight distinct requests at most", async () => {
  const property = fc.asyncProperty(
    fc.array(turns),
    fc.array(setbacks, { maxLength: 5 }),
    hosts,
    async (history, answers, options) => {
      const messages = deepFreeze([
        ...toolTurn('first', longOutput(60)),
        ...history.flatMap((turn) => turn.messages),
        user(INSTRUCTION),
      ])
      const before = structuredClone(messages)
      const host = await startHost(inTurn(...answers, GOOD), options)
      const { blocks, finish } = await host.compact({ messages })

      expect(messages).toEqual(before)
      expect(host.requests.length).toBeLessThanOrEqual(8)
      expect(new Set(host.requests.map((request) => JSON.stringify(request))).size).toBe(host.requests.length)
      for (const [index, request] of host.requests.entries()) {
        const sent = request.messages.flatMap(({ content }) => content.map((block) => block.text)).join('')
        expect(sent).toContain(INSTRUCTION)
        const mayBeCut = answers.slice(0, index).some(({ failure, finish }) => failure?.code === OVERFLOW || finish)
        for (const { said = '' } of history) expect(sent).toContain(mayBeCut ? said.slice(0, 10) : said)
      }
      const answered = host.requests.length > answers.length
      expect([finish.kind, blocks[0]]).toEqual(answered ? ['stop', text(SUMMARY)] : ['error', undefined])
    },
  )
  await fc.assert(property, { seed, numRuns: 200 })
})
