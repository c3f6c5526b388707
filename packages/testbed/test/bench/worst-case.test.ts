/** Input that is built to strain a rule. */
import { dirname } from 'node:path'
import { condense, judge } from 'dsh-tool-choice'
import { expect, test } from 'vitest'
import { Log, save } from '../../../cli/test/history/support.ts'
import { measureScript } from '../../src/bench/speed/measure.ts'
import { CLI_ENTRY } from '../../src/paths.ts'

/** At this length linear work takes under 0.2 s, and quadratic work far longer. */
const CHARS = 200_000
const MAX_CPU_MS = 2000

/** What the judge's patterns look for. */
const MARKS = [...' \n`~<[{"#*>:a', '- ', '<think>', '</think>', '```\n', '<|a|>']

const name = (number) => number.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'.charAt(Number(digit)))

function textOf(piece) {
  let text = ''
  for (let index = 0; text.length < CHARS; index++) text += piece(index)
  return text
}

function cpuMs(work) {
  const before = process.threadCpuUsage()
  work()
  return process.threadCpuUsage(before).user / 1000
}

test.each([
  ['distinct errors', (index) => `error: ${name(index)} is not declared in this scope\n`],
  ['a wide diff', (index) => `diff --git a/${name(index)} b/${name(index)}\n+x\n`],
  ['a table', (index) => `${name(index)}_job  ready  ${index}\n`],
  ['one line of combining marks', () => '\u0301'],
  ['unfinished escape codes', () => '\x1b]8;;\x1b[1;'],
])('the condenser does not stall on %s', (_, piece) => {
  const text = textOf(piece)
  expect(cpuMs(() => condense(text, 2000))).toBeLessThan(MAX_CPU_MS)
})

test.each(MARKS)('the judge does not stall on a run of %j', (mark) => {
  const content = [{ type: 'text', text: `## Primary Request\nx${textOf(() => mark)}x` }]
  expect(cpuMs(() => judge({ content }))).toBeLessThan(MAX_CPU_MS)
  expect(cpuMs(() => judge({ content }, { kind: 'free-form' }))).toBeLessThan(MAX_CPU_MS)
})

test.each(['audit', 'recover', 'recover --brief'])(
  '%s reads a looping checkpoint of 3 MB in under 200 MB',
  async (command) => {
    // A character beyond Latin-1 doubles a string's size in memory.
    const file = save(new Log().user('hi').compact('one', { saved: '## Next Step\n- Read on. ✓\n'.repeat(100_000) }))
    const args = command === 'audit' ? ['audit', file] : [...command.split(' '), 'one', file]
    const { peakMegabytes } = await measureScript([CLI_ENTRY, ...args], dirname(file))
    expect(peakMegabytes).toBeLessThan(200)
  },
)
