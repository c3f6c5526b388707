/** Splits output into the lines that are kept or cut, without what only shapes their look. */
import { cutPoint } from './clip.ts'

export interface Line {
  /** Without its indentation. */
  text: string
  /** The number that a file viewer put before it, with its separator, or else nothing. */
  number: string
  indent: number
  /** It is a later piece of a long line. */
  continues: boolean
}

/** Control sequences, operating-system commands (titles, links), and two- and three-unit escapes. */
// oxlint-disable-next-line no-control-regex -- these are the characters to remove
const ESCAPE_CODE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]?[0-~])?/g
/** Each redraw of a line becomes a line of its own, so that a progress bar hides no error. */
// oxlint-disable-next-line no-control-regex -- a backspace redraws a line, as a carriage return does
const REDRAW = /\r+\n?|\x08+/g
const PADDING = /([ \t])[ \t]+|(([-=_*#.~^\u2500-\u259f⎯])\3\3)\3+/g
/** As dsh's `read`, `cat -n` and other file viewers write it. */
const LINE_NUMBER = /^ {0,8}(\d{1,7})(?:: ?|[\t→])/
/** A longer line, such as minified JSON, is taken in pieces, so that its middle can be kept. */
export const MAX_PIECE = 240

export const plainText = (text: string): string => text.replace(ESCAPE_CODE, '').replace(REDRAW, '\n')

/** One space stands for any indentation. It also tells a diff's context from its changes. */
export const shown = ({ text, indent, continues }: Line): string => (indent > 0 && !continues ? ` ${text}` : text)

/** The lines that are not blank, less their padding. */
export function splitLines(plain: string): Line[] {
  const rows = plain.split('\n')
  const margins = rows.map((row) => LINE_NUMBER.exec(row))
  const numberAt = (index: number): number => Number(margins[index]?.[1])
  /** Only numbers that count up are a viewer's: `404: not found` keeps its own. */
  const marginAt = (index: number): string => {
    const match = margins[index]
    if (!match) return ''
    const countsUp = numberAt(index - 1) + 1 === numberAt(index) || numberAt(index) + 1 === numberAt(index + 1)
    return countsUp ? match[0] : ''
  }
  const lines: Line[] = []
  rows.forEach((row, index) => {
    const margin = marginAt(index)
    const content = row.slice(margin.length)
    const indent = content.search(/\S/)
    const body = content.trim().replace(PADDING, '$1$2')
    let from = 0
    while (from < body.length) {
      const to = body.length - from > MAX_PIECE ? cutPoint(body, from + MAX_PIECE, -1) : body.length
      lines.push({
        text: body.slice(from, to),
        number: from === 0 ? margin.trimStart() : '',
        indent,
        continues: from > 0,
      })
      from = to
    }
  })
  return lines
}
