/** Tokens that a real llama-server prefills for a compaction, under real dsh. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { count, sum } from '../../numbers.ts'
import { formatTable } from '../../table.ts'
import { everyRow, type Figures } from '../section.ts'
import { inPairs, scratchFolder } from '../system.ts'
import { constructModel } from './model.ts'
import { measure, type Measurement } from './session.ts'
import { type Variant, VARIANTS } from './variants.ts'

/** Prefill takes quadratic time. In a smaller window, pi-ai leaves no room for a reply before dsh compacts. */
const CONTEXT_WINDOW = 32_768
/** What a warm request may prefill beyond its instruction. */
const ALLOWANCE_TOKENS = 64

type Row = Variant & Measurement

const isWarm = ({ attempts, instructionTokens }: Row): boolean => sum(attempts) <= instructionTokens + ALLOWANCE_TOKENS

function figuresOf(rows: readonly Row[]): Figures {
  const cells = rows.map(({ condition, label, conversationTokens, attempts, nextRequest, outcome }) => [
    condition,
    label,
    count(conversationTokens),
    attempts.map(count).join(' + '),
    count(nextRequest),
    outcome,
  ])
  const [warm, cold] = [rows.filter((row) => row.warm), rows.filter((row) => !row.warm)]
  return {
    isRepeatable: true,
    table: formatTable(['Condition', 'Setup', 'History', 'Compaction', 'Next request', 'Saved'], cells),
    targets: [
      everyRow(
        `a row that keeps the cache prefills its instruction and at most ${ALLOWANCE_TOKENS} tokens more`,
        warm,
        isWarm,
      ),
      everyRow('every other row shows the loss of the cache', cold, (row) => !isWarm(row)),
      everyRow(
        'a summary is saved, except by stock dsh when the model calls',
        rows,
        (row) => row.outcome === row.expected,
      ),
    ],
  }
}

export async function run(): Promise<Figures> {
  using folder = scratchFolder()
  const { gguf, preferSummary } = constructModel()
  const modelPath = join(folder.path, 'constructed.gguf')
  writeFileSync(modelPath, gguf)
  const rig = { modelPath, preferSummary, contextWindow: CONTEXT_WINDOW }
  const rows = await inPairs(VARIANTS, async (variant) => ({ ...variant, ...(await measure(variant, rig)) }))
  return figuresOf(rows)
}
