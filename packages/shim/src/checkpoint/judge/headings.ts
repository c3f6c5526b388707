/** Reads a line as a heading, in the many styles that models use for one. */
import { isListItem } from './markdown.ts'

export interface Label {
  title: string
  /** What follows the title on its line. */
  rest: string
  /** `marked` has a heading's own syntax, `bare` only stands as one would, and `inline` may be any text. */
  style: 'marked' | 'bare' | 'inline'
}

const MAX_TITLE_CHARS = 60
const TITLE_END = /[:：*】\]>"|]| [-–—] /
const HEADING_STYLE = /^\s*(?:#|【|(?:(?:\d+[.)]|[-*]) )?(?:\*\*|__))/

/** Letters and digits only, so that case, emphasis, `&` and `snake_case` make no difference. */
export function titleKey(title: string): string {
  return title
    .toLowerCase()
    .replace(/\band\b|_and_/g, '')
    .replace(/[^\p{L}\p{N}]/gu, '')
}

export function labelOf(line: string): Label | undefined {
  const start = line.search(/\p{L}/u)
  if (start < 0) return undefined
  const text = line.slice(start)
  const end = text.search(TITLE_END)
  const title = (end < 0 ? text : text.slice(0, end)).trim()
  if (title.length > MAX_TITLE_CHARS) return undefined
  const rest = end < 0 ? '' : text.slice(end + 1)
  // A short line at the margin that is no sentence: plain, underlined, numbered, or a label with a colon.
  const standsAlone = !/^\s/.test(line) && (!isListItem(line) || /^\d/.test(line)) && !/[.!?。！？,，]$/.test(title)
  const isShort = title.split(' ').length <= 6
  return { title, rest, style: HEADING_STYLE.test(line) ? 'marked' : standsAlone && isShort ? 'bare' : 'inline' }
}
