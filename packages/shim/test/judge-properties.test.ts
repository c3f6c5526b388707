import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { judge } from '../src/index.ts'
import { leadsToMarkup } from '../src/judge/markup.ts'
import { text } from './fixtures.ts'
import { NO_SUMMARIES, REAL_SUMMARIES, UNUSUAL_SUMMARIES } from './replies.ts'

const seed = 5521
const known = fc.constantFrom(
  ...Object.values({ ...REAL_SUMMARIES, ...UNUSUAL_SUMMARIES }),
  ...Object.values(NO_SUMMARIES).flat().filter(Boolean),
)
const fragment = fc.constantFrom('\n', '\r\n', ' ', '`', '```', '~~~\n', '<think>', '</think>', '<invoke', 'r>', '😀')
const replies = fc.array(fc.oneof(known, fragment), { minLength: 1, maxLength: 5 }).map((parts) => parts.join(''))

test('a stream is stopped only where the whole reply would be refused', async () => {
  const property = fc.property(replies, fc.nat(400), (reply, length) => {
    if (leadsToMarkup(reply.slice(0, length))) expect(judge({ content: [text(reply)] }).cause).toBe('markup')
  })
  await fc.assert(property, { seed, numRuns: 1500 })
})

test('what is accepted is the end of the reply, byte for byte, and all of it unless reasoning came first', async () => {
  const property = fc.property(replies, (reply) => {
    const { ok, content } = judge({ content: [text(reply)] })
    fc.pre(ok)
    const kept = content.at(-1).text
    expect(reply.endsWith(kept)).toBe(true)
    if (kept !== reply) expect(reply.slice(0, -kept.length)).toMatch(/(?:<\/think\w*>|\[\/think\])\s*$/i)
    if (reply.startsWith('#')) expect(kept).toBe(reply)
  })
  await fc.assert(property, { seed, numRuns: 500 })
})
