import { describe, expect, test } from 'vitest'
import { CASE_NAMES, caseCell } from '../../src/case-table.ts'
import { runTask, SETUPS } from '../../src/scenario.ts'
import { CASES } from '../../src/simulator/cases.ts'
import { documentedCell } from './suite.ts'

describe.each(['stock', 'tools deleted'])('the documented outcome of %s', (setup) => {
  test.each(CASE_NAMES)('%s', async (name) => {
    expect(caseCell(await runTask(SETUPS[setup], CASES[name]))).toBe(documentedCell(name, setup))
  })
})
