import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { judge } from '../src/index.ts'
import { MarkupWatch } from '../src/judge/markup.ts'
import { text } from './fixtures.ts'
import { NO_SUMMARIES, REAL_SUMMARIES, UNUSUAL_SUMMARIES } from './replies.ts'

const seed = 5521
const known = fc.constantFrom(
  ...Object.values({ ...REAL_SUMMARIES, ...UNUSUAL_SUMMARIES }),
  ...Object.values(NO_SUMMARIES).flat().filter(Boolean),
)
const fragment = fc.constantFrom('\n', '\r\n', ' ', '`', '```', '~~~\n', '<think>', '</think>', '<invoke', 'r>', '😀')
const replies = fc.array(fc.oneof(known, fragment), { minLength: 1, maxLength: 5 }).map((parts) => parts.join(''))

test('the watch finds the same however the stream is chunked', async () => {
  const property = fc.property(replies, fc.integer({ min: 1, max: 40 }), (reply, size) => {
    const watch = new MarkupWatch()
    const stopped = reply.match(new RegExp(`[^]{1,${size}}`, 'g')).some((piece) => watch.sees(piece))
    expect(stopped).toBe(new MarkupWatch().sees(reply))
  })
  await fc.assert(property, { seed, numRuns: 1500 })
})

test('the watch never stops a real summary', () => {
  for (const summary of Object.values({ ...REAL_SUMMARIES, ...UNUSUAL_SUMMARIES })) {
    const watch = new MarkupWatch()
    expect(
      Array.from(summary).some((piece) => watch.sees(piece)),
      summary,
    ).toBe(false)
  }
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
