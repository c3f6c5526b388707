/** How long compactions make the user wait, on real dsh against simulated servers that take time. */
import { everyRow, type Figures, type Target } from '../section.ts'
import { machine } from '../system.ts'
import { compare, type Comparison, ratioOf, type Row, tableOf } from './comparison.ts'
import { oneSlotServer, parallelServer } from './simulated-servers.ts'
import { mixedTurns, STEP_TOKENS, type Workload } from './workload.ts'

const STEPS = 100
const MIN_COMPACTIONS = 3
const MAX_BILL = 1.05

const ONE_TURN: Workload = {
  settings: { contextWindow: 128 * 1024, asShipped: true, modelSettings: { maxTokens: 8192 } },
  turns: [STEPS],
  pauseSeconds: 0,
  stepTokens: STEP_TOKENS,
  summaryTokens: 2900,
}
const ANY_LENGTH: Workload = { ...ONE_TURN, turns: [3 * STEPS], fewestSteps: STEPS }
const WITH_PAUSES: Workload = { ...ONE_TURN, turns: mixedTurns(STEPS), pauseSeconds: 180 }

/** A row without `maxWait` has no targets. */
const ROWS: (Row & { maxWait?: number })[] = [
  { label: 'parallel, one long turn', server: parallelServer, workload: ONE_TURN, maxWait: 0.1 },
  { label: 'one slot, pauses of 3 min', server: oneSlotServer, workload: WITH_PAUSES, maxWait: 0.33 },
  { label: 'one slot, one long turn', server: oneSlotServer, workload: ONE_TURN, maxWait: 1.05 },
  { label: 'parallel, one turn of 100 to 300 steps', server: parallelServer, workload: ANY_LENGTH, maxWait: 0.1 },
  { label: 'one slot, one turn of 100 to 300 steps', server: oneSlotServer, workload: ANY_LENGTH, maxWait: 1.05 },
  {
    label: 'one slot, one long turn, `ahead: false`',
    server: oneSlotServer,
    workload: ONE_TURN,
    shimConfig: { ahead: false },
  },
  { label: 'parallel, steps of 45 tokens', server: parallelServer, workload: { ...ONE_TURN, stepTokens: 45 } },
  { label: 'one slot, pauses of 20 s', server: oneSlotServer, workload: { ...WITH_PAUSES, pauseSeconds: 20 } },
  {
    label: 'one slot, pauses of 3 min, turns 4 times as long',
    server: oneSlotServer,
    workload: { ...WITH_PAUSES, turns: mixedTurns(STEPS, 4) },
  },
]

function atMost(name: string, ratio: number, limit: number): Target {
  return {
    name: `${name} is at most ${limit} times stock's`,
    measured: `${ratio.toFixed(3)} times`,
    holds: ratio <= limit,
  }
}

export async function run(): Promise<Figures> {
  const comparisons: Comparison[] = []
  const targets: Target[] = []
  for (const row of ROWS) {
    const comparison = await compare(row)
    comparisons.push(comparison)
    if (row.maxWait === undefined) continue
    targets.push(
      atMost(`${row.label}: the wait`, ratioOf(comparison, 'waitSeconds'), row.maxWait),
      atMost(`${row.label}: the bill`, ratioOf(comparison, 'bill'), MAX_BILL),
    )
  }
  const compactsEnough = ({ stock }: Comparison): boolean => stock.compactions >= MIN_COMPACTIONS
  targets.push(everyRow(`stock dsh compacts at least ${MIN_COMPACTIONS} times`, comparisons, compactsEnough))
  return { table: `${tableOf(comparisons)}\n\nOn ${machine()}.`, targets }
}
