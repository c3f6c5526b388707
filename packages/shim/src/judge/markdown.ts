/** Just enough Markdown to tell headings, prose and quoted code apart. Every function is linear in its input. */

export interface Label {
  title: string
  /** What follows the title on its line, from the colon or other mark that ends it. */
  rest: string
  /** Whether it has a heading's own syntax. Any other label may be the start of a sentence. */
  isHeading: boolean
}

export const LINE_END: RegExp = /\r\n|[\n\r\u0085\u2028\u2029]/
const FENCE = /^\s*(?:[-*+>] )?(`{3,}(?!`)|~{3,}(?!~))([^`]*)$/
const MAX_TITLE_CHARS = 60
const TITLE_END = /[:：*】\]>"|]| [-–—] |<\//
const HEADING = /^\s*(?:#|【|<h\d>|(?:(?:\d+[.)]|[-*]) )?(?:\*\*|__))/

export const isFence = (line: string): boolean => FENCE.test(line)
export const opensFence = (line: string): boolean => isFence(line) || /:\s?```\w*\s*$/.test(line)
export const isHeading = (line: string): boolean => HEADING.test(line)
export const isListItem = (line: string): boolean => /^\s*(?:[-*+•]|\d+[.)])\s/.test(line)
export const linesOf = (text: string): string[] => text.split(LINE_END).filter((line) => line.trim() !== '')

/** Letters and digits from the first letter on, so that case, emphasis, numbering and `&` make no difference. */
export function keyOf(line: string): string {
  return line
    .toLowerCase()
    .replace(/\band\b|_and_|[^\p{L}\p{N}]/gu, '')
    .replace(/^\p{N}+/u, '')
}

/** Reads a line as a title and its text, in the many styles that models use for a section. */
export function labelOf(line: string): Label | undefined {
  const start = line.search(/\p{L}/u)
  if (start < 0) return undefined
  const text = line.slice(start).replace(/^(?:h\d>|[一二三四五六七八九十]{1,2}[、.]\s?)/, '')
  const mark = text.search(TITLE_END)
  const end = mark < 0 ? text.length : mark
  const title = text.slice(0, end).trim()
  if (title.length > MAX_TITLE_CHARS) return undefined
  return { title, rest: text.slice(end), isHeading: isHeading(line) }
}

/** A fence around the whole reply, perhaps after a lead-in, is packaging. */
function wrapperIndex(lines: readonly string[]): number {
  const index = lines.findIndex((line) => isFence(line) || isListItem(line) || isHeading(line))
  if (!isFence(lines[index] ?? '')) return -1
  return isHeading(lines[index + 1] ?? '') ? index : -1
}

/** Leaves out fences and what they quote. A fence that is never closed quotes nothing. */
export function withoutCode(lines: readonly string[]): string[] {
  const wrapper = wrapperIndex(lines)
  const prose: string[] = []
  let open: { start: number; marker: string } | undefined
  for (const [index, line] of lines.entries()) {
    const [, marker, info = ''] = FENCE.exec(line) ?? []
    if (marker === undefined) prose.push(line)
    if (open === undefined) {
      if (index !== wrapper && opensFence(line)) open = { start: prose.length, marker: marker ?? '```' }
    } else if (marker?.startsWith(open.marker) && info.trim() === '') {
      prose.length = open.start
      open = undefined
    }
  }
  return prose
}
