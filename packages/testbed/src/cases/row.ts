/** One row of the case table: a case on one release, under each setup. `pnpm cases` and the tests share it. */
import { CURRENT_RELEASE, type Release } from '../dsh/hosts.ts'
import { isShimRow, type Outcome, OUTCOMES, runTask, type SetupName, SETUPS, type TaskRun } from '../scenario.ts'
import { type CaseName, CASES } from '../simulator/cases.ts'
import { checkpointsOf, missesOf, uncachedTokensOf } from './misses.ts'
import { traceOf } from './trace.ts'

export const SETUP_NAMES = Object.keys(SETUPS) as SetupName[]

export interface CellResult {
  setup: SetupName
  /** As the table shows it: bold unless the run was right. */
  cell: string
  /** Why this fails the suite. A baseline may be wrong without failing it. */
  problems: string[]
  trace: string
}

const rank = (outcome: Outcome): number => OUTCOMES.indexOf(outcome)
const finished = ({ outcome }: TaskRun): boolean => rank(outcome) >= rank('model-free')

function cellFor(run: TaskRun, stock: TaskRun | undefined, isRight: boolean): string {
  const tokens = uncachedTokensOf(run)
  const isComparable = stock !== undefined && stock !== run && finished(stock)
  const cost = isComparable ? `${(tokens / uncachedTokensOf(stock)).toFixed(2)}×` : `${Math.round(tokens / 1000)}k`
  const figures = finished(run) ? ` ${run.summaryRequests.length}/${checkpointsOf(run).length} ${cost}` : ''
  return isRight ? `${run.outcome}${figures}` : `**${run.outcome}${figures}**`
}

/** Runs stock too where a setup is judged against it: the patches alone, and a case with a limit on cost. */
export async function runRow(name: CaseName, release: Release, setups: readonly SetupName[]): Promise<CellResult[]> {
  const row = { ...CASES[name], ...(release === CURRENT_RELEASE && CASES[name].onCurrentRelease) }
  const runOn = (setup: SetupName): Promise<TaskRun> => runTask(SETUPS[setup], { ...row, release })
  const needsStock = row.limits?.costRatio || setups.includes('stock') || setups.includes('patches alone')
  const stock = needsStock ? await runOn('stock') : undefined

  const results: CellResult[] = []
  for (const setup of setups) {
    const run = setup === 'stock' && stock ? stock : await runOn(setup)
    const hasShim = SETUPS[setup].plugins.some(isShimRow)
    const misses = missesOf(run, row, hasShim, uncachedTokensOf(stock ?? run))
    const problems = hasShim ? [...misses] : []
    const isOurs = hasShim || setup === 'patches alone'
    if (isOurs && stock && rank(run.outcome) < rank(stock.outcome)) problems.push(`worse than stock's ${stock.outcome}`)
    if (run.exchanges.length === 0) problems.push('dsh sent no request')
    results.push({ setup, cell: cellFor(run, stock, misses.length === 0), problems, trace: traceOf(run) })
  }
  return results
}
