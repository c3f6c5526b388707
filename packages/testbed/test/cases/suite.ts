import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { CASE_NAMES, caseCell, rightOutcome } from '../../src/case-table.ts'
import { REPO_ROOT } from '../../src/paths.ts'
import { runTask, SETUPS } from '../../src/scenario.ts'
import { CASES } from '../../src/simulator/cases.ts'
import { TASK_PROMPT } from '../../src/simulator/task.ts'

const documentedRows = readFileSync(join(REPO_ROOT, 'docs/cases.md'), 'utf8')
  .split('\n')
  .map((line) => line.split('|').map((cell) => cell.trim()))

export function documentedCell(name, setup) {
  const column = documentedRows.find((row) => row.includes(setup)).indexOf(setup)
  return documentedRows.find((row) => row[1] === name)[column]
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0)

/** The same promises hold on stock and on patched dsh. */
export function testEveryCaseWithShim(setup) {
  test.each(CASE_NAMES)(`${setup}: %s`, async (name) => {
    const run = await runTask(SETUPS[setup], CASES[name])
    const { summaryRequests, compactions } = run
    expect(run.outcome, run.stderr).toBe(rightOutcome(name))
    // How soon a request fits into 2,000 tokens depends on the length of the machine's temporary paths.
    if (name !== 'overflow') expect(caseCell(run)).toBe(documentedCell(name, setup))
    expect(run.stderr.match(/^dsh-tool-choice: /gm)).toHaveLength(compactions.length)

    for (const { body, prompt, hasTools, hasToolMessages } of summaryRequests) {
      expect(prompt).toContain(TASK_PROMPT)
      if (hasTools) continue
      expect(body).not.toHaveProperty('tools')
      expect(body).not.toHaveProperty('tool_choice')
      expect(hasToolMessages).toBe(false)
    }
    expect(new Set(summaryRequests.map(({ body }) => JSON.stringify(body))).size).toBe(summaryRequests.length)

    if (name === 'hopeless') {
      expect(summaryRequests.length).toBeLessThanOrEqual(12)
      // The compaction after the overflow is the task's last chance, so it gets a full try.
      expect(compactions.at(-1).error).toContain('Attempt 3')
      for (const { summary, error } of compactions) {
        expect(summary).toBeUndefined()
        expect(error).toMatch(/\[markup\].*«<tool_call>\\n.*To fix it/)
        expect(run.stderr).toContain(error)
      }
      return
    }
    expect(compactions.filter(({ error }) => error)).toEqual([])
    const kinds = run.exchanges.map(({ kind }) => (kind === 'compaction' ? 'c' : '.')).join('')
    expect(kinds).not.toContain('c'.repeat(5))
    const billed = summaryRequests.filter(({ answer }) => !answer.error).map(({ usage }) => usage.prompt_tokens)
    const logged = compactions.map(({ usage }) => usage.inputTokens + (usage.cacheReadTokens ?? 0))
    // A stream that is stopped at a call or at markup may not live to report its usage.
    const stoppedEarly = summaryRequests.some(({ answer }) => answer.call || answer.text?.startsWith('<'))
    if (stoppedEarly) expect(sum(logged)).toBeLessThanOrEqual(sum(billed))
    else expect(sum(logged)).toBe(sum(billed))
  })
}
