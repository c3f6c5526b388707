/** Splits output into the units that are kept or cut. */
import { cutPoint } from './clip.ts'
import { codeUnits, scan, type Scan } from './scan.ts'
import { type Signal, SIGNAL_CUES, signalOf } from './signals.ts'

export interface Line extends Scan {
  /** A line number, if the tool adds one, and the indentation. */
  margin: string
  body: string
  indent: number
  signal: Signal
  /** It is the first line, or follows a blank one. */
  opensBlock: boolean
  /** How many lines of the output end with it: 0 for a piece of a long line, several for a group. */
  span: number
}

/** A longer line, such as minified JSON, is taken in pieces, so that an error in its middle can be kept. */
const MAX_PIECE = 240
const MAX_INDENT = 24
/** As dsh's `read` tool and `cat -n` write it. */
const LINE_NUMBER = / {0,6}\d{1,7}(?:: |\t)/y
const DIGIT_NINE = 0x39

const isSpace = (code: number | undefined): boolean => code === 32 || code === 9

/** The lines of `text` that are not blank. */
export function splitLines(text: string): Line[] {
  const lines: Line[] = []
  const units = codeUnits(text)
  let opensBlock = true
  for (let start = 0, next = 0; start < text.length; start = next) {
    next = text.indexOf('\n', start) + 1 || text.length + 1
    let end = next - 1
    LINE_NUMBER.lastIndex = start
    const indentStart = (units[start] as number) <= DIGIT_NINE && LINE_NUMBER.test(text) ? LINE_NUMBER.lastIndex : start
    let from = indentStart
    while (from < end && isSpace(units[from])) from++
    while (end > from && isSpace(units[end - 1])) end--

    const isBlank = from === end
    const indent = Math.min(from - indentStart, MAX_INDENT)
    for (let margin = text.slice(start, indentStart + indent); from < end; margin = '') {
      const to = end - from > MAX_PIECE ? cutPoint(text, from + MAX_PIECE, -1) : end
      const body = text.slice(from, to)
      const span = to === end ? 1 : 0
      const { shape, cues } = scan(units, from, to, SIGNAL_CUES)
      lines.push({ margin, body, indent, signal: signalOf(body, cues), shape, cues, opensBlock, span })
      opensBlock = false
      from = to
    }
    opensBlock = isBlank
  }
  return lines
}
