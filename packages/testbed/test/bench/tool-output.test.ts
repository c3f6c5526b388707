import { expect, test } from 'vitest'
import { BUDGET, condensed, headAndTail } from '../../src/bench/cuts.ts'
import { capture } from '../../src/bench/tool-output/capture.ts'
import { data } from '../../src/bench/tool-output/fixtures/data.ts'
import { files } from '../../src/bench/tool-output/fixtures/files.ts'
import { figuresOf } from '../../src/bench/tool-output/index.ts'

const running = (command, facts) => capture([() => [{ command, facts }]])

test('a failing command is laid out as dsh would, and its exit status is a fact', async () => {
  expect(await running('printf out; echo err >&2; exit 3', [])).toMatchObject([
    { output: 'out\n[stderr]\nerr\n[exit code: 3]', facts: ['[exit code: 3]'] },
  ])
})

test('a command that never printed one of its facts is an error', async () => {
  await expect(running('echo four', ['five'])).rejects.toThrow('`echo four` did not print "five"')
})

test('on live commands the condenser meets the targets, and each is missed by a plainer cut', async () => {
  const captures = await capture([files, data])
  const held = (cut) => figuresOf(captures, cut).targets.map(({ holds }) => holds)
  expect(held(condensed)).toEqual([true, true, true])
  expect(held(headAndTail)).toEqual([true, true, false])
  expect(held((text) => text.slice(0, BUDGET))).toEqual([true, false, false])
  expect(held((text) => text)).toEqual([false, true, true])
})
