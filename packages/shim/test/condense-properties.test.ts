import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { condense } from '../src/text/condense/index.ts'

const RUNS = { seed: 5521, numRuns: 150, endOnFailure: true }

const fragment = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 30 }),
  fc.lorem({ maxCount: 60 }),
  fc.nat().map(String),
  fc.constantFrom(
    '\n',
    '\n',
    '\n\n',
    '\r\n',
    '\r',
    '\b',
    '\t',
    '    ',
    '12: ',
    '==========',
    '😀'.repeat(130),
    '汉'.repeat(250),
  ),
  fc.constantFrom(
    '\x1b[31m',
    '\x1b]8;;x\x07',
    '\x1b',
    'error: ',
    '✓ ',
    '3 failed',
    'diff --git ',
    '\nsrc/a.ts:3: ',
    '\nsrc/a',
  ),
)
const output = fc.array(fragment, { maxLength: 150, size: 'max' }).map((parts) => parts.join(''))
const budget = fc.oneof(fc.integer({ min: 1, max: 200 }), fc.integer({ min: 1, max: 4000 }))

const word = fc.stringMatching(/^[g-k]{3,9}$/)
const proseLines = fc.array(
  fc.array(word, { minLength: 1, maxLength: 9 }).map((words) => words.join(' ')),
  { minLength: 2, maxLength: 150, size: 'max' },
)

describe('for any output and budget', () => {
  test('the result fits, is never empty or larger, splits no surrogate pair and is the same each time', async () => {
    await fc.assert(
      fc.property(output, budget, (text, maxChars) => {
        const result = condense(text, maxChars)
        if (text.length <= maxChars) {
          expect(result).toBe(text)
          return
        }
        expect(result.length).toBeLessThanOrEqual(maxChars)
        expect(result).not.toBe('')
        expect(result.isWellFormed()).toBe(true)
        expect(result).not.toContain('\x1b')
        expect(condense(text, maxChars)).toBe(result)
      }),
      RUNS,
    )
  })

  test('the exit status stays last', async () => {
    await fc.assert(
      fc.property(output, fc.integer({ min: 40, max: 4000 }), (text, maxChars) => {
        expect(condense(`${text}\n[exit code: 2]`, maxChars)).toMatch(/\[exit code: 2\]$/)
      }),
      RUNS,
    )
  })

  test('kept lines stay in order, with a mark exactly where others were', async () => {
    await fc.assert(
      fc.property(proseLines, fc.integer({ min: 600, max: 3000 }), (prose, maxChars) => {
        const lines = prose.map((line, index) => `${line} ${index}`)
        const result = condense(lines.join('\n'), maxChars)
        const kept = new Set(result.split('\n'))
        const expected = lines.map((line) => (kept.has(line) ? line : '…')).join('\n')
        expect(result).toBe(expected.replace(/…(?:\n…)+/g, '…'))
      }),
      RUNS,
    )
  })

  test('one error is kept wherever it is', async () => {
    const error = 'src/a.ts:7: error: no such member'
    await fc.assert(
      fc.property(proseLines, fc.nat(), fc.integer({ min: 160, max: 3000 }), (lines, place, maxChars) => {
        expect(condense(lines.toSpliced(place % lines.length, 0, error).join('\n'), maxChars)).toContain(error)
      }),
      RUNS,
    )
  })

  test('a cut falls between whole characters', async () => {
    const characters = ['e\u0301', '👩‍👩‍👧', '👍🏽', '❤️', '🇯🇵x', '𠮷', 'a']
    const text = fc.array(fc.constantFrom(...characters), { minLength: 40, maxLength: 400, size: 'max' })
    const whole = new Set([...characters, '🇯🇵', 'x', '…', '\n'])
    const segmenter = new Intl.Segmenter()
    await fc.assert(
      fc.property(text, budget, (parts, maxChars) => {
        const shown = Array.from(segmenter.segment(condense(parts.join(''), maxChars)), ({ segment }) => segment)
        expect(shown.filter((character) => !whole.has(character))).toEqual([])
      }),
      RUNS,
    )
  })
})
