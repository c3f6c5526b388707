import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { MarkupWatch } from '../src/checkpoint/judge/markup-watch.ts'
import { judge } from '../src/index.ts'
import { SUMMARY, text } from './fixtures.ts'
import { NO_SUMMARIES, REAL_SUMMARIES, UNUSUAL_SUMMARIES } from './replies.ts'

const seed = 5521
const known = fc.constantFrom(
  ...Object.values({ ...REAL_SUMMARIES, ...UNUSUAL_SUMMARIES }),
  ...Object.values(NO_SUMMARIES).flat().filter(Boolean),
)
const fragment = fc.constantFrom('\n', '\r\n', ' ', '`', '```', '~~~\n', '<think>', '</think>', '<invoke', 'r>', '😀')
const replies = fc.array(fc.oneof(known, fragment), { minLength: 1, maxLength: 5 }).map((parts) => parts.join(''))

test('the watch stops only what the judge refuses, however the stream is chunked', () => {
  const property = fc.property(replies, fc.integer({ min: 1, max: 40 }), (reply, size) => {
    const watch = new MarkupWatch()
    const stopped = reply.match(new RegExp(`[^]{1,${size}}`, 'g')).some((piece) => watch.sees(piece))
    expect(stopped).toBe(new MarkupWatch().sees(reply))
    if (stopped) expect(judge({ content: [text(reply)] }).cause).toBe('markup')
  })
  fc.assert(property, { seed, numRuns: 1500 })
})

test('what is accepted is the end of the reply, byte for byte, and all of it unless reasoning came first', () => {
  const property = fc.property(replies, (reply) => {
    const { ok, content } = judge({ content: [text(reply)] })
    fc.pre(ok)
    const kept = content.at(-1).text
    expect(reply.endsWith(kept)).toBe(true)
    if (kept !== reply) expect(reply.slice(0, -kept.length)).toMatch(/(?:<\/think\w*>|\[\/think\])\s*$/i)
    if (reply.startsWith('#')) expect(kept).toBe(reply)
  })
  fc.assert(property, { seed, numRuns: 500 })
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
