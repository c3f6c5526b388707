/** The prefill measurements: stored, tabulated and held against their targets. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { formatTable } from '../../table.ts'
import { count, DOCS_DIR, formatTargets, sum, type Target } from '../report.ts'
import type { Measurement } from './session.ts'
import { VARIANT_NAMES, type VariantName, VARIANTS } from './variants.ts'

export const DATA_FILE: string = join(DOCS_DIR, 'benchmarks.json')

export interface PrefillFigures {
  /** llama-server's own name for its version. */
  build: string
  rows: Record<VariantName, Measurement>
}

const ALLOWANCE_TOKENS = 64
/** The least ratio to deleting the tools, at this size of conversation. A smaller one is held to it in proportion. */
const MIN_RATIO = { ratio: 20, conversationTokens: 60_000 }

let measuredNow: PrefillFigures | undefined

export function rememberFigures(figures: PrefillFigures): void {
  measuredNow = figures
}

/** Those that this process measured, or else those in the docs. */
export function latestFigures(): PrefillFigures {
  return measuredNow ?? (JSON.parse(readFileSync(DATA_FILE, 'utf8')) as PrefillFigures)
}

export const behaviourOf = (name: VariantName): string => (VARIANTS[name].modelObeys ? 'obeys' : 'calls')

export function targetsOf({ rows }: PrefillFigures): Target[] {
  const prefilled = (name: VariantName): number => sum(rows[name].attempts)
  const warm = Math.max(...VARIANT_NAMES.filter((name) => VARIANTS[name].warm).map(prefilled))
  const { instructionTokens, conversationTokens } = rows.stock
  const minRatio = Math.ceil(MIN_RATIO.ratio * Math.min(1, conversationTokens / MIN_RATIO.conversationTokens))
  const ratio = prefilled('deleted') / warm
  const unexpected = VARIANT_NAMES.filter((name) => rows[name].outcome !== VARIANTS[name].expected)
  return [
    {
      name: `a warm compaction prefills the instruction and at most ${ALLOWANCE_TOKENS} tokens more`,
      measured: `${count(warm - instructionTokens)} more`,
      holds: warm <= instructionTokens + ALLOWANCE_TOKENS,
    },
    {
      name: `it prefills at least ${minRatio} times fewer than with tools deleted`,
      measured: `${ratio.toFixed(1)} times`,
      holds: ratio >= minRatio,
    },
    {
      name: 'condensing shrinks a gated request',
      measured: `${count(prefilled('gate'))} to ${count(prefilled('condensed'))}`,
      holds: prefilled('condensed') < prefilled('gate'),
    },
    {
      name: 'the pruned row shows a broken prefix',
      measured: `${count(prefilled('pruned'))} against ${count(warm)}`,
      holds: prefilled('pruned') > 2 * warm,
    },
    {
      name: 'every row with the shim gives a summary, and every baseline fails as described',
      measured: unexpected.length > 0 ? `not ${unexpected.join(', ')}` : `all ${VARIANT_NAMES.length} rows`,
      holds: unexpected.length === 0,
    },
  ]
}

export function describePrefill(figures: PrefillFigures): string {
  const { conversationTokens, instructionTokens } = figures.rows.stock
  const rows = VARIANT_NAMES.map((name) => {
    const { attempts, nextRequest, outcome } = figures.rows[name]
    const parts = attempts.length > 1 ? ` (${attempts.map(count).join(' + ')})` : ''
    return [VARIANTS[name].label, behaviourOf(name), count(sum(attempts)) + parts, count(nextRequest), outcome]
  })
  return [
    `Tokens prefilled by llama-server ${figures.build}. The conversation holds ${count(conversationTokens)} tokens, and the instruction ${count(instructionTokens)}.`,
    formatTable(['Setup', 'Model', 'Compaction (each request)', 'Next request', 'Committed'], rows),
    formatTargets(targetsOf(figures)),
  ].join('\n\n')
}
