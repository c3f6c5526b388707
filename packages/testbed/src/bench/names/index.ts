/** How much of what the model went on to use the condenser keeps, in a folder of real session logs. */
import { count, percent } from '../../numbers.ts'
import { formatTable } from '../../table.ts'
import { BUDGET, condensed, headAndTail } from '../cuts.ts'
import { factsIn, plain } from '../facts.ts'
import type { BenchOptions, Figures } from '../section.ts'
import { sessionsIn } from '../session-logs.ts'
import { type LongResult, longResults } from './uses.ts'

const MIN_RATIO = 1.6
const ERROR_LINE = /^(?:\S+Error|[Ee]rror|ERROR|fatal|panic|FAIL|--- FAIL)\b|: error\b/
/** An error line counts as kept if this much of its start is. */
const ERROR_CHARS = 80

const isShell = ({ tool }: LongResult): boolean => /^(?:bash|pwsh)$/.test(tool)

function errorLines(text: string): Set<string> {
  const lines = plain(text)
    .split('\n')
    .map((line) => line.trim())
  return new Set(lines.filter((line) => ERROR_LINE.test(line)).map((line) => line.slice(0, ERROR_CHARS).trim()))
}

/** What each row looks for in a result. */
const ROWS = {
  Identifiers: ({ used }) => used.identifiers,
  'Identifiers in file reads': ({ tool, used }) => (tool === 'read' ? used.identifiers : []),
  'Identifiers in shell output': (result) => (isShell(result) ? result.used.identifiers : []),
  'Identifiers in searches': ({ tool, used }) => (/^(?:grep|glob)$/.test(tool) ? used.identifiers : []),
  'Identifiers and paths': ({ used }) => used['identifiers and paths'],
  'Long words': ({ used }) => used['long words'],
  'Error lines in shell output': (result) => (isShell(result) ? errorLines(result.text) : []),
} satisfies Record<string, (result: LongResult) => Iterable<string>>

type Label = keyof typeof ROWS
const LABELS = Object.keys(ROWS) as Label[]

interface Tally {
  total: number
  kept: number
  byEnds: number
}

const share = (part: number, total: number): string => (total > 0 ? percent(part / total) : '')
const ratio = ({ kept, byEnds }: Tally): string => (byEnds > 0 ? (kept / byEnds).toFixed(2) : '')
const compared = ({ total, kept, byEnds }: Tally): string =>
  `${count(kept)} against ${count(byEnds)}, of ${count(total)}`

/** @throws if the logs hold nothing to measure. */
export async function run({ logs: folder = '' }: BenchOptions): Promise<Figures> {
  let sessions = 0
  const tallies = Object.fromEntries(LABELS.map((label) => [label, { total: 0, kept: 0, byEnds: 0 }])) as Record<
    Label,
    Tally
  >
  let results = 0
  for await (const events of sessionsIn(folder)) {
    sessions++
    for (const result of longResults(events)) {
      results++
      const [ours, ends] = [condensed(result.text), headAndTail(result.text)]
      for (const label of LABELS) {
        const facts = [...ROWS[label](result)]
        if (facts.length === 0) continue
        tallies[label].total += facts.length
        tallies[label].kept += factsIn(ours, facts).length
        tallies[label].byEnds += factsIn(ends, facts).length
      }
    }
  }

  const found = `${count(results)} results of over ${count(BUDGET)} characters, in ${count(sessions)} sessions`
  const { Identifiers: names, 'Error lines in shell output': errors } = tallies
  if (names.total === 0) {
    throw new Error(`${folder} holds ${found}, and no identifier in them was used. Give a folder with more sessions.`)
  }
  const cells = Object.entries(tallies).map(([label, tally]) => [
    label,
    count(tally.total),
    share(tally.kept, tally.total),
    share(tally.byEnds, tally.total),
    ratio(tally),
  ])
  return {
    table: `${found}.\n\n${formatTable(['What is looked for', 'Count', 'Condenser', 'Head and tail', 'Ratio'], cells)}`,
    targets: [
      {
        name: `at least ${MIN_RATIO} times as many identifiers as head and tail`,
        measured: compared(names),
        holds: names.kept > 0 && names.kept >= MIN_RATIO * names.byEnds,
      },
      { name: 'at least as many error lines', measured: compared(errors), holds: errors.kept >= errors.byEnds },
    ],
  }
}
