/** Which known facts the condenser keeps of the output of live commands. */
import { count, percent, sum } from '../../numbers.ts'
import { formatTable } from '../../table.ts'
import { BUDGET, condensed, headAndTail } from '../cuts.ts'
import { factsIn } from '../facts.ts'
import { everyRow, type Figures } from '../section.ts'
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
  const facts = sum(rows.map((row) => row.facts))
  const kept = sum(rows.map((row) => row.kept))
  const byEnds = sum(rows.map((row) => row.byEnds))
  const cells = [...rows, { label: 'Total', facts, kept, byEnds }].map((row) => [
    row.label,
    ...[row.facts, row.kept, row.byEnds].map(count),
  ])
  return {
    isRepeatable: true,
    table: formatTable(['Command', 'Facts', 'Condenser', 'Head and tail'], cells),
    targets: [
      everyRow(`every result fits ${count(BUDGET)} characters`, rows, ({ fits }) => fits),
      everyRow('every row keeps as many facts as head and tail', rows, (row) => row.kept >= row.byEnds),
      {
        name: `at least ${MIN_FACTS * 100}% of all facts are kept`,
        measured: `${percent(kept / facts)}, against ${percent(byEnds / facts)} for head and tail`,
        holds: kept / facts >= MIN_FACTS,
      },
    ],
  }
}

export async function run(): Promise<Figures> {
  return figuresOf(await capture(FIXTURES))
}
