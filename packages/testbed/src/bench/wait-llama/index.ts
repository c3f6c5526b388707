/** The wait on a real llama-server, whose queue, slots and cache are its own. */
import { everyRow, type Figures } from '../section.ts'
import { machine } from '../system.ts'
import { compare, type Comparison, type Row, tableOf } from '../wait/comparison.ts'
import type { Workload } from '../wait/workload.ts'
import { realServer } from './real-server.ts'

const STEPS = 60
const TURN_STEPS = 3

/** Prefill takes quadratic time, so the window is a quarter of the simulated one, and so are the replies. */
const ONE_TURN: Workload = {
  settings: { contextWindow: 32 * 1024 },
  turns: [STEPS],
  pauseSeconds: 0,
  stepTokens: 74,
  summaryTokens: 725,
  tokensAWord: 1.5 / 4,
}
/** The tail is only four steps here, so longer turns would never end within it. */
const SHORT_TURNS = Array.from({ length: STEPS / TURN_STEPS }, () => TURN_STEPS)
const WITH_PAUSES: Workload = { ...ONE_TURN, turns: SHORT_TURNS, pauseSeconds: 180 }

const ROWS: Row[] = [
  { label: 'one slot, one long turn', server: () => realServer('one'), workload: ONE_TURN },
  { label: 'default slots, one long turn', server: () => realServer('default'), workload: ONE_TURN },
  {
    label: 'one slot, pauses, `ahead: between-turns`',
    server: () => realServer('one'),
    workload: WITH_PAUSES,
    shimConfig: { ahead: 'between-turns' },
  },
]

export async function run(): Promise<Figures> {
  const comparisons: Comparison[] = []
  for (const row of ROWS) comparisons.push(await compare(row))
  return {
    table: `${tableOf(comparisons)}\n\nOn ${machine()}.`,
    targets: [
      everyRow(
        'both sessions compact',
        comparisons,
        ({ stock, shim }) => stock.compactions > 0 && shim.compactions > 0,
      ),
    ],
  }
}
