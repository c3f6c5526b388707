import { describe, expect, test } from 'vitest'
import { figuresOf as growthFigures } from '../../src/bench/growth/index.ts'
import { figuresOf as prefillFigures } from '../../src/bench/prefill/index.ts'
import { VARIANTS } from '../../src/bench/prefill/variants.ts'
import { staleLine } from '../../src/bench/report.ts'
import { figuresOf as sessionFigures } from '../../src/bench/session/index.ts'

const missed = ({ targets }) => targets.filter(({ holds }) => !holds).map(({ name }) => name)
const changed = (rows, which, change) =>
  rows.map((row) => (Object.entries(which).every(([key, value]) => row[key] === value) ? { ...row, ...change } : row))

describe('session', () => {
  const calls = 'calls unless told `none`'
  const sometimes = 'calls one time in four'
  const rows = ['summarizes', calls, sometimes].flatMap((model) =>
    ['stock', 'shim alone', 'both'].map((setup) => ({ model, setup, outcome: 'kept', tokens: 1000, checkpoints: 2 })),
  )

  test.each([
    [{ setup: 'both' }, { tokens: 1020 }, []],
    [{ model: calls, setup: 'shim alone' }, { outcome: 'junk' }, ['every task']],
    [{ model: calls, setup: 'shim alone' }, { checkpoints: 0 }, ['every task']],
    [{ model: 'summarizes', setup: 'shim alone' }, { tokens: 1021 }, ['a model that summarizes']],
    [{ model: calls, setup: 'both' }, { tokens: 1021 }, ['obeys `none`']],
    [{ model: sometimes }, { tokens: 1251 }, ['one time in four']],
    [{}, { tokens: 0 }, ['a model that summarizes', 'obeys `none`', 'one time in four']],
  ])('%j with %j misses %j', (which, change, names) => {
    expect(missed(sessionFigures(changed(rows, which, change)))).toEqual(
      names.map((name) => expect.stringContaining(name)),
    )
  })
})

describe('prefill', () => {
  const rows = VARIANTS.map((variant) => ({
    ...variant,
    instructionTokens: 400,
    attempts: [variant.warm ? 464 : 9000],
    outcome: variant.expected,
  }))

  test.each([
    [{}, {}, []],
    [{ condition: 'just pruned', label: 'shim alone' }, { attempts: [400, 65] }, ['keeps the cache']],
    [{ condition: 'effort first', label: 'stock' }, { attempts: [400] }, ['loss of the cache']],
    [{ condition: 'model calls', label: 'shim alone' }, { outcome: 'junk' }, ['a summary is saved']],
  ])('%j with %j misses %j', (which, change, names) => {
    expect(missed(prefillFigures(changed(rows, which, change)))).toEqual(
      names.map((name) => expect.stringContaining(name)),
    )
  })
})

test.each([
  [1, 0],
  [1.1, 1],
])('growth: a time that goes with the length to the power %s misses %i targets', (power, count) => {
  let now = 0
  const cut = (text) => (now += (text.length / 1000) ** power)
  expect(missed(growthFigures(cut, cut, () => now))).toHaveLength(count)
})

describe('documented figures', () => {
  const documented = '| stock | kept | 100,000 | 1.00 |\n| ----- | ---- | ------- | ---- |'

  test('may differ in padding and by a few tokens', () => {
    expect(staleLine('| stock | kept | 99,200 | 1.01 |\n| --- | --- | --- | --- |', documented)).toBeUndefined()
  })

  test.each([
    ['100,000', '103,000'],
    ['1.00', '1.05'],
    ['kept', 'junk'],
    [/\n.*/, ''],
    [/$/, '\n| another row |'],
  ])('are stale when %s becomes %j', (before, after) => {
    expect(staleLine(documented.replace(before, after), documented)).toBeDefined()
  })
})
