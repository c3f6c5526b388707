/** Decides which lines get the budget. */
import { clip } from './clip.ts'
import { type Line, shown } from './lines.ts'
import { oddLines } from './odd.ts'
import { changedFile, type Report, reportOf } from './reports.ts'
import { type Offer, Selection } from './selection.ts'
import { failureOffers, fileOffers } from './shorten.ts'
import { termsOf } from './terms.ts'

/** The most that each kind of line may take of the room left to it, so that none crowds out all that follows. */
const SHARE = { end: 0.2, line: 0.5, files: 0.95, odd: 0.25, failures: 0.9, context: 0.3 }
/** A line clipped to less says nothing. */
const MIN_WIDTH = 20
/** How far the lines that explain a failure reach. The place where it arose may stand further on. */
const REACH = { before: 2, after: 4, place: 8 }
/** What a line is worth for its part in the whole, where a new identifier is worth 1. */
const BONUS = { declaration: 1, outermostBlock: 0.75, trouble: 0.7, change: 0.5, context: 5 }
/** The line above an odd one may name what it is about, so it gets this share of the oddness. */
const ABOVE_ODD_SHARE = 0.25
const DECLARATION =
  /^(?:[+-]\s?)?(?:#{1,4} |(?:export|pub|public|async|function|func|fn|def|class|interface|type|struct|enum|impl)\b)/
const PLACE = /^(?!.*(?:node_modules|site-packages)).*\.[A-Za-z]{1,6}(?::\d|", line \d)/
const TROUBLE = /error|fail|exception|fatal/i

function bonusOf({ text, indent }: Line, next: Line | undefined, inDiff: boolean): number {
  let bonus = 0
  if (DECLARATION.test(text)) bonus += BONUS.declaration
  if (next !== undefined && next.indent > indent) bonus += BONUS.outermostBlock / (1 + indent / 2)
  if (TROUBLE.test(text)) bonus += BONUS.trouble
  if (inDiff && indent === 0 && /^[+-]/.test(text)) bonus += BONUS.change
  return bonus
}

/** The lines that explain `failures`, each with its bonus. In a numbered file, which is mostly source, none does. */
function contextOf(failures: readonly Offer[], lines: readonly Line[]): Map<number, number> {
  const context = new Map<number, number>()
  for (const { index } of failures.filter((failure) => lines[failure.index]?.number === '')) {
    for (let near = index - REACH.before; near <= index + REACH.place; near++) {
      const isPlace = PLACE.test(lines[near]?.text ?? '')
      if (!isPlace && near > index + REACH.after) continue
      const distance = isPlace ? 1 : Math.max(1, Math.abs(near - index))
      context.set(near, Math.max(BONUS.context / distance, context.get(near) ?? 0))
    }
  }
  return context
}

/** The best of `lines`, which are at least one, in at most `budget` characters. */
export function spend(lines: readonly Line[], budget: number): string {
  const texts = lines.map(({ text }) => text)
  const reports = texts.map(reportOf)
  const selection = new Selection(lines, termsOf(texts), budget)
  const lineAt = (index: number): Line => lines[index] as Line
  const reporting = (...kinds: (Report | undefined)[]): number[] =>
    [...reports.keys()].filter((index) => kinds.includes(reports[index]))
  const offer = (index: number, share: number = SHARE.line, text: string = shown(lineAt(index))): Offer => ({
    index,
    text: clip(text, Math.max(MIN_WIDTH, Math.floor(budget * share))),
  })
  const withNumber = (index: number): Offer => offer(index, SHARE.line, lineAt(index).number + shown(lineAt(index)))

  // The last line holds the exit status. A first line that reports something waits for its kind's turn.
  const last = lines.length - 1
  selection.keep(offer(last, reports[last] === 'failure' ? SHARE.line : SHARE.end))
  const paths = reporting('file').map((index) => ({ index, text: changedFile(lineAt(index).text) as string }))
  selection.keepBest(fileOffers(paths, selection.room * SHARE.files), selection.room * SHARE.files)
  if (reports[0] !== 'failure') selection.keep(offer(0, SHARE.end))

  const candidates = reporting('failure', 'total', undefined)
  const oddness = oddLines(texts)
  const odd = candidates.flatMap((index) => {
    const bonus = oddness.get(index) ?? (oddness.get(index + 1) ?? 0) * ABOVE_ODD_SHARE
    return bonus > 0 ? { ...withNumber(index), bonus } : []
  })
  selection.keepBest(odd, selection.room * SHARE.odd)

  const reserve = selection.room * (1 - SHARE.failures)
  const { firsts, others } = failureOffers(reporting('failure', 'total').map(withNumber), selection.room - reserve)
  for (const offers of [firsts, others]) selection.keepBest(offers, selection.room - reserve)

  // The line before the last may give a file's length.
  const context = contextOf([...firsts, ...others], lines)
  context.set(last - 1, BONUS.context)
  const around = candidates
    .filter((index) => context.has(index))
    .map((index) => ({ ...offer(index), bonus: context.get(index) }))
  selection.keepBest(around, selection.room * SHARE.context)

  const inDiff = paths.length > 0
  const rest = candidates.map((index) => ({ ...offer(index), bonus: bonusOf(lineAt(index), lines[index + 1], inDiff) }))
  selection.keepBest(rest, selection.room)
  return selection.render()
}
