/** The rows of the prefill table. */
import { shimRow } from '../../dsh/sandbox.ts'
import { type Setup, SETUPS } from '../../scenario.ts'
import { BUDGET } from '../cuts.ts'
import { CALL_TOKEN } from './model.ts'

/** `summary`: dsh committed the model's summary. `junk`: it committed something else. `none`: it committed nothing. */
export type Outcome = 'summary' | 'junk' | 'none'

/**
 * - `just pruned`: an early result is long enough for dsh's pruner to cut it just before the compaction.
 * - `effort first`: the session has a reasoning effort, which the chat template puts first.
 * - `model calls`: the model calls a tool whenever the request shows tools or tool messages.
 */
export type Condition = 'plain' | 'just pruned' | 'effort first' | 'model calls'

export interface Variant {
  condition: Condition
  label: string
  setup: Setup
  /** Whether the compaction is to prefill its instruction and no more. */
  warm: boolean
  expected: Outcome
}

const withShim = (install: Setup['install'], config: object = {}): Setup => ({ install, plugins: [shimRow(config)] })

const SETUP_BY_LABEL = {
  ...SETUPS,
  'patches and shim': withShim('patched'),
  'shim alone, `cache-first`': withShim('stock', { strategy: 'cache-first' }),
  'shim alone, condensed': withShim('stock', { toolResultMaxChars: BUDGET }),
  'patches and shim, `banToken`': withShim('patched', { banToken: { 'local/stub': CALL_TOKEN } }),
} satisfies Record<string, Setup>

const ROWS: [Condition, keyof typeof SETUP_BY_LABEL, 'warm' | 'cold', Outcome][] = [
  ['plain', 'stock', 'warm', 'summary'],
  ['plain', 'tools deleted', 'cold', 'summary'],
  ['plain', 'shim alone', 'warm', 'summary'],
  ['plain', 'patches and shim', 'warm', 'summary'],
  ['just pruned', 'stock', 'cold', 'summary'],
  ['just pruned', 'shim alone', 'warm', 'summary'],
  ['effort first', 'stock', 'cold', 'summary'],
  ['effort first', 'shim alone', 'cold', 'summary'],
  ['effort first', 'shim alone, `cache-first`', 'warm', 'summary'],
  ['model calls', 'stock', 'warm', 'none'],
  ['model calls', 'shim alone', 'cold', 'summary'],
  ['model calls', 'shim alone, condensed', 'cold', 'summary'],
  ['model calls', 'patches and shim, `banToken`', 'warm', 'summary'],
]

export const VARIANTS: readonly Variant[] = ROWS.map(([condition, label, cache, expected]) => ({
  condition,
  label,
  setup: SETUP_BY_LABEL[label],
  warm: cache === 'warm',
  expected,
}))
