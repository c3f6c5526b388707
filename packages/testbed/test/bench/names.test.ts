import { expect, test } from 'vitest'
import { run } from '../../src/bench/names/index.ts'
import { hostFor } from '../../src/dsh/hosts.ts'
import { Sandbox } from '../../src/dsh/sandbox.ts'
import { runTaskIn } from '../../src/scenario.ts'
import { summary } from '../../src/simulator/cases/case.ts'
import { startProvider } from '../../src/simulator/provider.ts'
import { SCENARIO_RELEASES } from '../releases.ts'

const padding = 'plain words and no name\n'.repeat(100)
const OUTPUT = `firstName\n${padding}middleName unusedName\nTypeError: no such row\n${padding}`

test.each(SCENARIO_RELEASES)('a log that dsh %s wrote is scored', async (release) => {
  const answers = [{ call: { name: 'read', arguments: { file_path: 'out.txt' } } }, { text: 'firstName, middleName' }]
  using provider = await startProvider({ answerCompaction: summary, answerMain: ({ step }) => answers[step] })
  using sandbox = new Sandbox({ release, baseURL: provider.baseURL })
  await runTaskIn(sandbox, await hostFor(release), provider.exchanges, { files: { 'out.txt': OUTPUT } })
  const { table, targets } = await run({ logs: sandbox.home })
  expect(table).toMatch(/Identifiers in file reads +\| 2 +\| 100.0% +\| 50.0% +\| 2.00 /)
  expect(targets.map(({ holds }) => holds)).toEqual([true, true])
})
