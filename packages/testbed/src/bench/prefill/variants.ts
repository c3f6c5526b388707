/** The rows of the prefill table. */
import { join } from 'node:path'
import { shimRow } from '../../dsh/sandbox.ts'
import { type Setup, SETUPS } from '../../scenario.ts'
import { CALL_TOKEN } from './model.ts'

/** `summary`: dsh committed the model's summary. `junk`: it committed something else. `none`: it committed nothing. */
export type Outcome = 'summary' | 'junk' | 'none'

export interface Variant {
  label: string
  setup: Setup
  /** Otherwise the model calls a tool whenever the request shows tools or tool messages. */
  modelObeys?: boolean
  /** An early result is long enough for dsh's pruner to cut it just before the compaction. */
  pruned?: boolean
  /** The target is to prefill the instruction and no more. */
  warm?: boolean
  expected: Outcome
}

const CAP = 2000
const deleted = SETUPS['tools deleted']
const capRow = { id: 'cap', name: join(import.meta.dirname, 'cap-results-plugin.ts'), config: { maxChars: CAP } }
const shimAlone = (config: object): Setup => ({ install: 'stock', plugins: [shimRow(config)] })
const cacheFirst = shimAlone({ strategy: 'cache-first' })
const banned: Setup = { install: 'patched', plugins: [shimRow({ banToken: { 'local/stub': CALL_TOKEN } })] }

const variants = {
  stock: { label: 'stock', setup: SETUPS.stock, expected: 'none' },
  deleted: { label: 'tools deleted', setup: deleted, expected: 'junk' },
  capped: {
    label: 'tools deleted and capped',
    setup: { ...deleted, plugins: [...deleted.plugins, capRow] },
    expected: 'junk',
  },
  gate: { label: 'shim alone', setup: SETUPS['shim alone'], expected: 'summary' },
  condensed: { label: 'shim alone, condensed', setup: shimAlone({ toolResultMaxChars: CAP }), expected: 'summary' },
  cacheFirstObeyed: {
    label: 'shim alone, cache-first',
    setup: cacheFirst,
    modelObeys: true,
    warm: true,
    expected: 'summary',
  },
  cacheFirst: { label: 'shim alone, cache-first', setup: cacheFirst, expected: 'summary' },
  noneObeyed: { label: 'patches and shim', setup: SETUPS.both, modelObeys: true, warm: true, expected: 'summary' },
  none: { label: 'patches and shim', setup: SETUPS.both, expected: 'summary' },
  banned: { label: 'patches and shim, banToken', setup: banned, warm: true, expected: 'summary' },
  pruned: { label: 'patches and shim, banToken, just pruned', setup: banned, pruned: true, expected: 'summary' },
} satisfies Record<string, Variant>

export type VariantName = keyof typeof variants
export const VARIANTS: Record<VariantName, Variant> = variants
export const VARIANT_NAMES = Object.keys(variants) as VariantName[]
