/** The tool-output scores, tabulated and held against their targets. */
import { formatTable } from '../../table.ts'
import { count, formatTargets, percent, sum, type Target } from '../report.ts'
import { BUDGET } from './fixture.ts'
import { type Score, type Tokens } from './score.ts'

const MIN_GOOD = 0.8
const MIN_SAVING = 0.6
const MIN_FACTS = 0.95

type Row = Pick<Score, 'estimated' | 'real' | 'kept' | 'facts'>

const saving = ({ raw, condensed }: Tokens): number => (raw > 0 ? 1 - condensed / raw : 0)

function totalOf(scores: readonly Score[]): Row {
  const total = (of: (score: Score) => number): number => sum(scores.map(of))
  const tokens = (kind: 'estimated' | 'real'): Tokens => ({
    raw: total((score) => score[kind].raw),
    condensed: total((score) => score[kind].condensed),
  })
  return {
    estimated: tokens('estimated'),
    real: tokens('real'),
    facts: scores.flatMap(({ facts }) => facts),
    kept: {
      condensed: total(({ kept }) => kept.condensed),
      head: total(({ kept }) => kept.head),
      headAndTail: total(({ kept }) => kept.headAndTail),
    },
  }
}

export function targetsOf(scores: readonly Score[]): Target[] {
  const { estimated, real, facts, kept } = totalOf(scores)
  const good = scores.filter(({ status }) => status === 'GOOD').length
  const share = (keptFacts: number): string => percent(keptFacts / facts.length)
  return [
    {
      name: `at least ${MIN_GOOD * 100}% of rows are GOOD`,
      measured: `${good} of ${scores.length}`,
      holds: good / scores.length >= MIN_GOOD,
    },
    {
      name: `at least ${MIN_SAVING * 100}% fewer tokens`,
      measured: `${percent(saving(estimated))} by the estimate, ${percent(saving(real))} by the tokenizer`,
      holds: Math.min(saving(estimated), saving(real)) >= MIN_SAVING,
    },
    {
      name: `at least ${MIN_FACTS * 100}% of facts are kept`,
      measured: `${share(kept.condensed)}, against ${share(kept.head)} for a head cut and ${share(kept.headAndTail)} for a head-and-tail cut`,
      holds: kept.condensed / facts.length >= MIN_FACTS,
    },
  ]
}

function cellsOf({ estimated, real, facts, kept }: Row): string[] {
  const error = real.raw > 0 ? Math.round((estimated.raw / real.raw - 1) * 100) : 0
  return [
    count(estimated.raw),
    count(estimated.condensed),
    `${Math.round(saving(estimated) * 100)}%`,
    `${count(real.raw)} → ${count(real.condensed)}`,
    `${error > 0 ? '+' : ''}${error}%`,
    ...[facts.length, kept.condensed, kept.head, kept.headAndTail].map((value) => (facts.length ? count(value) : '')),
  ]
}

export function describeScores(scores: readonly Score[], skipped: readonly string[]): string {
  const header = [
    'Command',
    'Status',
    'Raw',
    'Condensed',
    'Saving',
    'Tokenizer',
    'Error',
    'Facts',
    'Kept',
    'Head',
    'Ends',
  ]
  const rows = scores.map((score) => [`\`${score.command}\``, score.status, ...cellsOf(score)])
  return [
    `A budget of ${count(BUDGET)} characters. Skipped, as not installed: ${skipped.join(', ') || 'nothing'}.`,
    formatTable(header, [...rows, ['Total', '', ...cellsOf(totalOf(scores))]]),
    formatTargets(targetsOf(scores)),
  ].join('\n\n')
}
