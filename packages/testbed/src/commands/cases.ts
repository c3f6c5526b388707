/** `pnpm cases`: prints the case table. */
import { availableParallelism } from 'node:os'
import { CASE_NAMES, caseTable, SETUP_NAMES } from '../case-table.ts'
import { installDir } from '../dsh/installs.ts'
import { runTask, SETUPS, type TaskRun } from '../scenario.ts'
import { CASES } from '../simulator/cases.ts'

const jobs = CASE_NAMES.flatMap((name) => SETUP_NAMES.map((setup) => ({ name, setup })))
const queue = jobs.values()
const runs = new Map<string, TaskRun>()

async function work(): Promise<void> {
  for (const { name, setup } of queue) {
    runs.set(`${name} ${setup}`, await runTask(SETUPS[setup], CASES[name]))
    if (process.stderr.isTTY) process.stderr.write(`\r${runs.size} of ${jobs.length} runs`)
  }
}

await installDir('stock')
await Promise.all(Array.from({ length: Math.min(8, availableParallelism()) }, work))
console.log('\nReal dsh, simulated providers. In brackets: requests per compaction.\n')
console.log(caseTable((name, setup) => runs.get(`${name} ${setup}`) as TaskRun))
