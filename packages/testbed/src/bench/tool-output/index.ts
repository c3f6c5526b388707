/** Which known facts the condenser keeps of the output of live commands. */
import { count, percent, sum } from '../../numbers.ts'
import { formatTable } from '../../table.ts'
import { BUDGET, condensed, headAndTail } from '../cuts.ts'
import { factsIn } from '../facts.ts'
import { concludeRepeatable, type Figures } from '../report.ts'
import type { BenchOptions } from '../section.ts'
import { type Capture, capture, FIXTURES } from './capture.ts'

const MIN_FACTS = 0.95

export function figuresOf(captures: readonly Capture[]): Figures {
  const rows = captures.map(({ command, output, facts }) => ({
    label: `\`${command}\``,
    fits: condensed(output).length <= BUDGET,
    facts: facts.length,
    kept: factsIn(condensed(output), facts).length,
    byEnds: factsIn(headAndTail(output), facts).length,
  }))
  const [facts, kept, byEnds] = (['facts', 'kept', 'byEnds'] as const).map((key) =>
    sum(rows.map((row) => row[key])),
  ) as [number, number, number]
  const cells = [...rows, { label: 'Total', facts, kept, byEnds }].map((row) => [
    row.label,
    ...[row.facts, row.kept, row.byEnds].map(count),
  ])
  const everyRow = (name: string, holds: (row: (typeof rows)[number]) => boolean): Figures['targets'][number] => ({
    name,
    measured: `${rows.filter(holds).length} of ${rows.length}`,
    holds: rows.every(holds),
  })
  return {
    table: formatTable(['Command', 'Facts', 'Condenser', 'Head and tail'], cells),
    targets: [
      everyRow(`every result fits ${count(BUDGET)} characters`, ({ fits }) => fits),
      everyRow('every row keeps as many facts as head and tail', (row) => row.kept >= row.byEnds),
      {
        name: `at least ${MIN_FACTS * 100}% of all facts are kept`,
        measured: `${percent(kept / facts)}, against ${percent(byEnds / facts)} for head and tail`,
        holds: kept / facts >= MIN_FACTS,
      },
    ],
  }
}

export async function run(options: BenchOptions): Promise<boolean> {
  return concludeRepeatable('tool-output', figuresOf(await capture(FIXTURES)), options)
}
