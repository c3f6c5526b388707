import { expect, test } from 'vitest'
import { CASE_NAMES, caseCell } from '../../src/case-table.ts'
import { runTask, SETUPS } from '../../src/scenario.ts'
import { CASES } from '../../src/simulator/cases.ts'
import { documentedCell } from './suite.ts'

const ERRORS = {
  ollama: /a tool call/,
  preamble: /a tool call/,
  'llama-cpp': /tool-call markup/,
  dsml: /tool-call markup/,
  hopeless: /tool-call markup/,
  thinking: /truncated/,
}

test.each(CASE_NAMES)('the patches alone are no worse than stock: %s', async (name) => {
  const run = await runTask(SETUPS['patches alone'], CASES[name])
  expect(run.outcome).not.toBe('junk')
  if (documentedCell(name, 'stock').startsWith('kept')) expect(run.outcome).toBe('kept')
  expect(caseCell(run)).toBe(documentedCell(name, 'patches alone'))
  expect(run.summaryRequests[0]).toMatchObject({ hasTools: true, forbidsCalls: true })
  if (name in ERRORS) expect(run.compactions[0].error).toMatch(ERRORS[name])
})

test('the patched summarizer names each defect, and asks again only where `none` may be the cause', async () => {
  const answers = [
    { reasoning: 'I should read on.' },
    { error: { status: 429, message: 'Slow down' } },
    {},
    {},
    { text: '<<run read next.txt>>' },
    { call: { name: 'read', arguments: {} } },
  ]
  const answerCompaction = (request) => answers.shift() ?? CASES.obedient.answerCompaction(request)
  const run = await runTask(SETUPS['patches alone'], { answerCompaction })
  expect(run.compactions.slice(0, 4).map(({ error }) => error)).toEqual([
    expect.stringMatching(/only reasoning/),
    expect.stringMatching(/Slow down/),
    expect.stringMatching(/no content/),
    expect.stringMatching(/a tool call/),
  ])
  const forbade = run.summaryRequests.slice(0, 6).map(({ forbidsCalls }) => forbidsCalls)
  expect(forbade).toEqual([true, true, true, false, true, false])
})
