/** What a whole long session costs in uncached tokens, on real dsh against simulated providers. */
import { count } from '../../numbers.ts'
import { checkpointsOf, uncachedTokensOf } from '../../cases/misses.ts'
import { CURRENT_RELEASE } from '../../dsh/hosts.ts'
import { type Outcome, runTask, type SetupName, SETUPS } from '../../scenario.ts'
import { type Behaviour, call, callIfCallable, callWhileToolsShow, when } from '../../simulator/cases/case.ts'
import { COST } from '../../simulator/cases/cost.ts'
import { formatTable } from '../../table.ts'
import { everyRow, type Figures, type Target } from '../section.ts'
import { inPairs } from '../system.ts'

const MODELS = {
  summarizes: COST.healthy.answerCompaction,
  'calls unless told `none`': callIfCallable,
  'calls while it sees tools': callWhileToolsShow,
  'calls one time in four': when(({ earlierSummarySteps }) => earlierSummarySteps.length % 4 === 0, call),
} satisfies Record<string, Behaviour>

interface Row {
  model: keyof typeof MODELS
  setup: SetupName
  outcome: Outcome
  tokens: number
  summaryRequests: number
  checkpoints: number
}

/** Without `none`, the two models that call behave alike, so the second needs only the patched row. */
const RUNS: Pick<Row, 'model' | 'setup'>[] = [
  ...(['summarizes', 'calls unless told `none`'] as const).flatMap((model) =>
    (['stock', 'tools deleted', 'shim alone', 'both'] as const).map((setup) => ({ model, setup })),
  ),
  { model: 'calls while it sees tools', setup: 'both' },
  { model: 'calls one time in four', setup: 'shim alone' },
]

const MAX_RATIO = 1.02
const MAX_RATIO_FOR_ODD_CALLS = 1.25

function figuresOf(rows: readonly Row[]): Figures {
  const stock = rows.find(({ model, setup }) => model === 'summarizes' && setup === 'stock')?.tokens ?? 0
  const ours = rows.filter(({ setup }) => setup === 'shim alone' || setup === 'both')
  const asCheapAsStock = (name: string, chosen: readonly Row[], limit = MAX_RATIO): Target => {
    const ratio = Math.max(...chosen.map(({ tokens }) => tokens)) / stock
    return {
      name: `${name} at most ${limit} times stock's tokens`,
      measured: `${ratio.toFixed(3)} times`,
      holds: ratio > 0 && ratio <= limit,
    }
  }
  const cells = rows.map(({ model, setup, outcome, tokens, summaryRequests, checkpoints }) => [
    model,
    setup === 'both' ? 'patches and shim' : setup,
    outcome,
    `${summaryRequests} / ${checkpoints}`,
    ...(outcome === 'kept' ? [count(tokens), (tokens / stock).toFixed(2)] : ['', '']),
  ])
  return {
    isRepeatable: true,
    table: formatTable(['The model', 'Setup', 'Task', 'Requests / summaries', 'Uncached tokens', 'Ratio'], cells),
    targets: [
      everyRow(
        'with the shim, every task is compacted and kept',
        ours,
        (row) => row.outcome === 'kept' && row.checkpoints > 0,
      ),
      asCheapAsStock(
        'with a model that summarizes, the shim costs',
        ours.filter(({ model }) => model === 'summarizes'),
      ),
      asCheapAsStock(
        'with one that obeys `none`, the patches and the shim cost',
        ours.filter(({ model, setup }) => model === 'calls unless told `none`' && setup === 'both'),
      ),
      asCheapAsStock(
        'with one that calls one time in four, the shim alone costs',
        ours.filter(({ model }) => model === 'calls one time in four'),
        MAX_RATIO_FOR_ODD_CALLS,
      ),
    ],
  }
}

export async function run(): Promise<Figures> {
  const rows = await inPairs(RUNS, async ({ model, setup }): Promise<Row> => {
    const task = await runTask(SETUPS[setup], {
      ...COST.healthy,
      release: CURRENT_RELEASE,
      answerCompaction: MODELS[model],
    })
    const counts = { summaryRequests: task.summaryRequests.length, checkpoints: checkpointsOf(task).length }
    return { model, setup, outcome: task.outcome, tokens: uncachedTokensOf(task), ...counts }
  })
  return figuresOf(rows)
}
