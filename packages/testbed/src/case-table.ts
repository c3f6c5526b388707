/** Every provider case on every setup. */
import { type Outcome, SETUPS, type SetupName, type TaskRun } from './scenario.ts'
import { type CaseName, CASES } from './simulator/cases.ts'
import { formatTable } from './table.ts'

export const CASE_NAMES = Object.keys(CASES) as CaseName[]
export const SETUP_NAMES = Object.keys(SETUPS) as SetupName[]

/** Where no summary can be had, the right outcome is to commit nothing. */
export const rightOutcome = (name: CaseName): Outcome => (name === 'hopeless' ? 'fails' : 'kept')

/** The outcome, and for a kept run the mean number of provider requests per compaction. */
export function caseCell({ outcome, summaryRequests, compactions }: TaskRun): string {
  if (outcome === 'kept') return `kept (${(summaryRequests.length / compactions.length).toFixed(1)})`
  return outcome === 'junk' ? '**junk**' : outcome
}

export function caseTable(runOf: (name: CaseName, setup: SetupName) => TaskRun): string {
  const rows = CASE_NAMES.map((name) => [name, ...SETUP_NAMES.map((setup) => caseCell(runOf(name, setup)))])
  const totals = SETUP_NAMES.map((setup) => {
    const right = CASE_NAMES.filter((name) => runOf(name, setup).outcome === rightOutcome(name))
    return `${right.length} of ${CASE_NAMES.length}`
  })
  return formatTable(['Case', ...SETUP_NAMES], [...rows, ['Right outcomes', ...totals]])
}
