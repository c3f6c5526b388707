/** How long compactions make the user wait, on real dsh against simulated servers that take time. */
import { everyRow, type Figures, type Target } from '../section.ts'
import { inPairs, machine } from '../system.ts'
import { compare, type Comparison, ratioOf, type Row, tableOf } from './comparison.ts'
import { oneSlotServer, parallelServer } from './simulated-servers.ts'
import { mixedTurns, STEP_TOKENS, type Workload } from './workload.ts'

const FEWEST_STEPS = 100
const MOST_STEPS = 300
const MIN_COMPACTIONS = 3
const MAX_BILL = 1

const ONE_TURN: Workload = {
  settings: { contextWindow: 128 * 1024, asShipped: true, modelSettings: { maxTokens: 8192 } },
  turns: [MOST_STEPS],
  fewestSteps: FEWEST_STEPS,
  pauseSeconds: 0,
  stepTokens: STEP_TOKENS,
  summaryTokens: 2900,
  tokensAWord: 1.5,
}
const SHORT_PAUSES: Workload = { ...ONE_TURN, turns: mixedTurns(MOST_STEPS), pauseSeconds: 20 }
const LONG_PAUSES: Workload = { ...SHORT_PAUSES, pauseSeconds: 180 }
const ONE_SLOT = { server: oneSlotServer, workload: ONE_TURN }
const PARALLEL = { server: parallelServer, workload: ONE_TURN }

/** A row without `maxWait` has no targets. */
const ROWS: (Row & { maxWait?: number })[] = [
  { ...ONE_SLOT, label: 'one slot, one long turn', maxWait: 0.5 },
  { ...ONE_SLOT, label: 'one slot, pauses of 20 s', workload: SHORT_PAUSES, maxWait: 0.5 },
  { ...PARALLEL, label: 'parallel', maxWait: 0.5 },
  { ...PARALLEL, label: 'parallel, `ahead: true`', shimConfig: { ahead: true }, maxWait: 0.1 },
  {
    ...ONE_SLOT,
    label: 'one slot, pauses of 3 min, `ahead: between-turns`',
    workload: LONG_PAUSES,
    shimConfig: { ahead: 'between-turns' },
    maxWait: 0.25,
  },
  {
    ...ONE_SLOT,
    label: 'one slot, a model that overshoots by two thirds',
    workload: { ...ONE_TURN, tokensAWord: 2.5 },
  },
  { ...ONE_SLOT, label: 'one slot, a model that ignores the limit', workload: { ...ONE_TURN, tokensAWord: Infinity } },
  {
    ...ONE_SLOT,
    label: "one slot, a model's own summary of 1,700 tokens",
    workload: { ...ONE_TURN, summaryTokens: 1700 },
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
  const comparisons = await inPairs(ROWS, compare)
  const targets: Target[] = []
  for (const [index, row] of ROWS.entries()) {
    const comparison = comparisons[index]
    if (row.maxWait === undefined || comparison === undefined) continue
    targets.push(
      atMost(`${row.label}: the wait`, ratioOf(comparison, 'waitSeconds'), row.maxWait),
      atMost(`${row.label}: the bill`, ratioOf(comparison, 'bill'), MAX_BILL),
    )
  }
  const compactsEnough = ({ stock }: Comparison): boolean => stock.compactions >= MIN_COMPACTIONS
  targets.push(everyRow(`stock dsh compacts at least ${MIN_COMPACTIONS} times`, comparisons, compactsEnough))
  return { table: `${tableOf(comparisons)}\n\nOn ${machine()}.`, targets }
}
