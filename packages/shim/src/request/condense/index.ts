/** Fits a tool result into a budget, spending it on what a summary needs. */
import { clip, ELLIPSIS } from './clip.ts'
import { plainText } from './formatting.ts'
import { groupLines } from './group.ts'
import { splitLines } from './lines.ts'
import { rankLines } from './rank.ts'
import { Selection } from './selection.ts'
import { FAILURE_SHARE, spendBudget } from './spend.ts'

/** A smaller budget has no room for lines and the marks between them. */
const MIN_LINE_BUDGET = 80

/**
 * `text` in at most `maxChars` UTF-16 units. Text that fits comes back unchanged.
 *
 * Otherwise escape codes, padding, blank lines, passes and progress go, listings and search hits are grouped, and the
 * budget goes first to the last and first lines, totals, failures, titles and `path:line` references. Each cut is
 * marked with `…` and falls between characters. The time is linear in the length of `text`.
 *
 * @throws RangeError if `maxChars` is not at least 1.
 */
export function condense(text: string, maxChars: number): string {
  if (!(maxChars >= 1)) throw new RangeError(`maxChars must be at least 1, got ${maxChars}`)
  if (text.length <= maxChars) return text
  const budget = Math.floor(maxChars)
  const plain = plainText(text)
  if (budget < MIN_LINE_BUDGET) return clip(plain.trim(), budget, 0.5) || ELLIPSIS

  const lines = groupLines(splitLines(plain), budget * FAILURE_SHARE)
  if (lines.length === 0) return ELLIPSIS
  const ranking = rankLines(lines)
  const selection = new Selection(lines, ranking.lookAlikes, budget)
  spendBudget(selection, lines, ranking)
  return selection.render()
}
