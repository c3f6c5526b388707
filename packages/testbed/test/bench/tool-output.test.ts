import { condense } from 'dsh-tool-choice'
import { describe, expect, test } from 'vitest'
import { capture } from '../../src/bench/tool-output/capture.ts'
import { factsIn } from '../../src/bench/tool-output/facts.ts'
import { targetsOf } from '../../src/bench/tool-output/figures.ts'
import { BUDGET } from '../../src/bench/tool-output/fixture.ts'
import { data } from '../../src/bench/tool-output/fixtures/data.ts'
import { files } from '../../src/bench/tool-output/fixtures/files.ts'
import { score } from '../../src/bench/tool-output/score.ts'

describe('a row', () => {
  const row = { command: 'run', output: '错误 one two three four', facts: ['two'] }

  test.each([
    ['two', 'GOOD', 1],
    [row.output, 'SKIP', 7],
    [`${row.output} and more`, 'SKIP', 7],
    [' \n', 'FAIL', 7],
  ])('condensed to %j is %s and counts %i tokens', (condensed, status, tokens) => {
    expect(score(row, condensed)).toMatchObject({ status, estimated: { raw: 7, condensed: tokens } })
  })

  test('that never printed one of its facts is an error', () => {
    expect(() => score({ ...row, facts: ['five'] }, 'two')).toThrow('`run` did not print "five"')
  })
})

test('a group stands for its own members only', () => {
  const text = 'src/{a.ts, b.ts, …z.ts} [9 entries]\nlib/c.ts:3,9: one | two'
  const present = ['src/a.ts', 'src/b.ts', 'lib/c.ts:3', 'lib/c.ts:9']
  expect(factsIn(text, [...present, 'src/z.ts', 'lib/a.ts', 'lib/c.ts:4'])).toEqual(present)
})

test('a missing toolchain is skipped by name, and a failing command is laid out as dsh would', async () => {
  const build = () => [{ command: 'printf out; echo err >&2; exit 3', facts: [] }]
  const { captures, skipped } = await capture([
    { name: 'absent', needs: 'no-such-toolchain --version', build },
    { name: 'present', build },
  ])
  expect(skipped).toEqual(['absent'])
  expect(captures).toMatchObject([{ output: 'out\n[stderr]\nerr\n[exit code: 3]', facts: ['[exit code: 3]'] }])
})

test('on live commands the condenser meets the targets that simpler cuts miss', async () => {
  const { captures } = await capture([files, data])
  const held = (cut) => targetsOf(captures.map((row) => score(row, cut(row.output)))).map(({ holds }) => holds)
  expect(held((text) => condense(text, BUDGET))).toEqual([true, true, true])
  expect(held((text) => text.slice(0, BUDGET))).toEqual([true, true, false])
  expect(held((text) => text)).toEqual([false, false, true])
})
