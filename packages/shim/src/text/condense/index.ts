/** Fits a tool result into a budget, spending it on what a summary needs. */
import { clip, ELLIPSIS } from './clip.ts'
import { plainText, shown, splitLines } from './lines.ts'
import { spend } from './spend.ts'

/** A smaller budget has no room for lines and the marks between them. */
const MIN_LINE_BUDGET = 80
/** Such a budget goes to the start and the end in equal parts. */
const EVEN_TAIL_SHARE = 0.5

/**
 * `text` in at most `maxChars` UTF-16 units. Text that fits comes back unchanged.
 *
 * Otherwise escape codes, padding, blank lines and line numbers go. The budget goes first to the last and first lines,
 * the files of a diff, odd lines, failures and totals, and then to the lines that add the most new names. Each cut is
 * marked with `…` and falls between characters. The time is linear in the length of `text`.
 *
 * @throws RangeError if `maxChars` is not at least 1.
 */
export function condense(text: string, maxChars: number): string {
  if (!(maxChars >= 1)) throw new RangeError(`maxChars must be at least 1, got ${maxChars}`)
  if (text.length <= maxChars) return text
  const budget = Math.floor(maxChars)
  const plain = plainText(text)
  if (plain.trim() === '') return ELLIPSIS
  if (budget < MIN_LINE_BUDGET) return clip(plain.trim(), budget, EVEN_TAIL_SHARE)

  const lines = splitLines(plain)
  // A numbered file may have nothing but numbers.
  if (lines.length === 0) return ELLIPSIS
  const whole = lines.map((line, index) => (index === 0 || line.continues ? '' : '\n') + shown(line)).join('')
  return whole.length <= budget ? whole : spend(lines, budget)
}
