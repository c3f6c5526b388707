import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { CHART_FILE, drawChart } from '../../src/bench/prefill/chart.ts'
import { describePrefill, latestFigures, targetsOf } from '../../src/bench/prefill/figures.ts'
import { DOCS_PAGE, formatted, withFigures } from '../../src/bench/report.ts'

const recorded = latestFigures()
const withRow = (name, change) => ({
  ...recorded,
  rows: { ...recorded.rows, [name]: { ...recorded.rows[name], ...change } },
})

test('the chart and the tables in the docs are made from the recorded figures', async () => {
  expect(readFileSync(CHART_FILE, 'utf8')).toBe(drawChart(recorded))
  const page = readFileSync(DOCS_PAGE, 'utf8')
  const withPrefill = withFigures(page, 'prefill', describePrefill(recorded))
  expect(await formatted(DOCS_PAGE, withPrefill)).toBe(page)
})

test.each([
  ['the instruction and at most', 'banned', { attempts: [recorded.rows.stock.instructionTokens, 65] }],
  ['times fewer', 'deleted', { attempts: [19 * recorded.rows.stock.instructionTokens] }],
  ['condensing shrinks', 'condensed', { attempts: recorded.rows.gate.attempts }],
  ['broken prefix', 'pruned', { attempts: recorded.rows.banned.attempts }],
  ['gives a summary', 'none', { outcome: 'junk' }],
])('the target "%s" can be missed', (target, row, change) => {
  const missed = targetsOf(withRow(row, change)).filter(({ holds }) => !holds)
  expect(missed.map(({ name }) => name)).toEqual([expect.stringContaining(target)])
})
