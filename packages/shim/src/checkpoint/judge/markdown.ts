/** Just enough Markdown to tell quoted code from prose. Every function is linear in its input. */

export interface Line {
  text: string
  kind: 'prose' | 'code' | 'fence'
}

export const LINE_END: RegExp = /\r\n|[\n\r\u0085\u2028\u2029]/
const FENCE = /^\s*(?:[-*+>] )?(`{3,}(?!`)|~{3,}(?!~))([^`]*)$/

export const opensFence = (line: string): boolean => FENCE.test(line) || /:\s?```\w*\s*$/.test(line)
export const isListItem = (line: string): boolean => /^\s*(?:[-*+•]|\d+[.)])\s/.test(line)

export function withoutCodeSpans(line: string): string {
  return line.includes('`') ? line.replace(/(?<!`)`+(?!`)[^`]*`+/g, ' ') : line
}

/** A fence around the whole reply, perhaps after a lead-in, is packaging: what it holds is prose. */
function wrapperIndex(lines: readonly Line[]): number {
  const index = lines.findIndex(({ text }) => FENCE.test(text) || isListItem(text) || text.startsWith('#'))
  if (index < 0 || !FENCE.test(lines[index]?.text ?? '')) return -1
  const firstInside = lines.slice(index + 1).find(({ text }) => text.trim() !== '')
  return /^(?:#|\*\*)/.test(firstInside?.text ?? '') ? index : -1
}

/** A fence that is never closed quotes nothing. */
export function parseLines(markdown: string): Line[] {
  const lines = markdown.split(LINE_END).map((text): Line => ({ text, kind: 'prose' }))
  const wrapper = wrapperIndex(lines)
  let open: { index: number; marker: string } | undefined
  for (const [index, line] of lines.entries()) {
    const [, marker, info = ''] = FENCE.exec(line.text) ?? []
    if (marker !== undefined) line.kind = 'fence'
    if (open === undefined) {
      if (index !== wrapper && opensFence(line.text)) open = { index, marker: marker ?? '```' }
    } else if (marker?.startsWith(open.marker) && info.trim() === '') {
      for (const quoted of lines.slice(open.index + 1, index)) quoted.kind = 'code'
      open = undefined
    }
  }
  return lines
}
