/** `pnpm cases`: runs rows of the case table, and fails on one that is wrong or differs from `docs/cases.md`. */
import { availableParallelism } from 'node:os'
import { Argument, Command, Option } from 'commander'
import { agrees, type CellAt, documentedCells, resultTable, writePage } from '../cases/page.ts'
import { type CellResult, runRow, SETUP_NAMES } from '../cases/row.ts'
import { type Release, RELEASES } from '../dsh/hosts.ts'
import type { SetupName } from '../scenario.ts'
import { CASE_NAMES, type CaseName } from '../simulator/cases.ts'

const flagFor = (setup: SetupName): string => setup.replace(' ', '-')

const command = new Command('pnpm cases')
  .addArgument(new Argument('[case...]', 'only these cases').choices(CASE_NAMES))
  .addOption(new Option('--release <release...>', 'only these releases').choices(RELEASES))
  .addOption(new Option('--setup <setup...>', 'only these setups').choices(SETUP_NAMES.map(flagFor)))
  .option('--verbose', "print each summary request, dsh's log and its stderr")
  .option('--write', 'put the results into docs/cases.md')
  .parse()
const options = command.opts<{ release?: Release[]; setup?: string[]; verbose?: boolean; write?: boolean }>()
const names = command.args.length > 0 ? (command.args as CaseName[]) : CASE_NAMES
const releases = options.release ?? RELEASES
const setups = SETUP_NAMES.filter((setup) => options.setup?.includes(flagFor(setup)) ?? true)

const jobs = names.flatMap((name) => releases.map((release) => ({ name, release })))
const queue = jobs.values()
const rows = new Map<string, CellResult[]>()
const documented = documentedCells()
// Without stock beside it, a cell has no ratio to compare or to write down.
const hasRatios = setups.includes('stock')
if (options.write && !hasRatios) command.error('--write needs stock among the setups')
const failures: string[] = []

async function work(): Promise<void> {
  for (const { name, release } of queue) {
    const results = await runRow(name, release, setups)
    rows.set(`${release} ${name}`, results)
    for (const { setup, cell, problems, trace } of results) {
      const label = `${name}, ${release}, ${setup}`
      const expected = documented(release, name, setup)
      const isStale = hasRatios && !options.write && !agrees(cell, expected)
      failures.push(...problems.map((problem) => `${label}: ${problem}`))
      if (isStale) failures.push(`${label}: ${cell}, but docs/cases.md has ${expected ?? 'nothing'}; see --write`)
      if (options.verbose) console.log(`${label}: ${cell}\n${trace.replace(/^/gm, '  ')}\n`)
    }
    if (process.stderr.isTTY && !options.verbose) process.stderr.write(`\r${rows.size} of ${jobs.length} rows`)
  }
}

// One more than the cores, since some cases mostly wait.
await Promise.all(Array.from({ length: Math.min(8, availableParallelism() + 1) }, work))
const cellAt: CellAt = (release, name, setup) =>
  rows.get(`${release} ${name}`)?.find((result) => result.setup === setup)?.cell

console.log("\nReal dsh, simulated providers. A cell: the outcome, summary requests/checkpoints, and the session's")
console.log("uncached tokens, against stock's where stock finishes. Between stars: not right.")
for (const release of releases) console.log(`\ndsh ${release}\n\n${resultTable(release, cellAt)}`)
if (options.write) writePage(cellAt)
if (failures.length > 0) command.error(`\n${failures.toSorted().join('\n')}`)
