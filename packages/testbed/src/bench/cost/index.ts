/** Projects the prefill figures onto a real model's speed. It measures nothing itself. */
import { formatTable } from '../../table.ts'
import { behaviourOf, latestFigures, type PrefillFigures } from '../prefill/figures.ts'
import type { VariantName } from '../prefill/variants.ts'
import { count, report, sum } from '../report.ts'
import type { BenchOptions } from '../section.ts'

export const DEFAULT_PREFILL_SPEED = 500

const STRATEGIES: [label: string, row: VariantName][] = [
  ['`auto`, patched', 'noneObeyed'],
  ['`auto`, patched', 'none'],
  ['`auto`, patched, with `banToken`', 'banned'],
  ['`cache-first`', 'cacheFirstObeyed'],
  ['`cache-first`', 'cacheFirst'],
  ['`gate`, or `auto` unpatched', 'gate'],
  ['`gate` with `toolResultMaxChars: 2000`', 'condensed'],
]

export function describeCost({ rows }: PrefillFigures, prefillSpeed: number): string {
  const table = STRATEGIES.map(([label, name]) => {
    const compaction = sum(rows[name].attempts)
    const both = compaction + rows[name].nextRequest
    const seconds = (tokens: number): string => (tokens / prefillSpeed).toFixed(1)
    return [label, behaviourOf(name), count(compaction), seconds(compaction), count(both), seconds(both)]
  })
  return [
    `A projection, not a measurement: the prefill rows (${count(rows.stock.conversationTokens)} tokens of conversation) at ${prefillSpeed} tokens a second.`,
    formatTable(['Strategy', 'Model', 'Uncached tokens', 'Seconds', 'With the next request', 'Seconds'], table),
  ].join('\n\n')
}

export async function run(options: BenchOptions): Promise<boolean> {
  await report('cost', describeCost(latestFigures(), options.prefillSpeed), options)
  return true
}
