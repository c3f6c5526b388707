/** Removes what only shapes the look of terminal output. */

/** Control sequences, operating-system commands (titles, links), and two- and three-unit escapes. */
// oxlint-disable-next-line no-control-regex -- these are the characters to remove
const ESCAPE_CODE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]?[0-~])?/g
// oxlint-disable-next-line no-control-regex -- a backspace redraws a line, as a carriage return does
const REDRAW = /\r+\n?|\x08+/g
const PADDING = /([ \t])[ \t]+|(([-=_*#.~^\u2500-\u259f⎯])\3\3)\3{3,}/g
/** Most lines have none, and a test is cheaper than a replacement that finds nothing. */
const HAS_PADDING = new RegExp(PADDING.source)

/** Each redraw of a line becomes a line of its own: progress then folds like any repeat, and nothing else is lost. */
export function plainText(text: string): string {
  const plain = text.includes('\x1b') ? text.replace(ESCAPE_CODE, '') : text
  return plain.includes('\r') || plain.includes('\b') ? plain.replace(REDRAW, '\n') : plain
}

/** Shortens column padding and rulers. */
export function squeeze(text: string): string {
  return HAS_PADDING.test(text) ? text.replace(PADDING, '$1$2') : text
}
