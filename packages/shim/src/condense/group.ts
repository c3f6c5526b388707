/** Writes once what the entries of a listing, or the hits in one file, have in common. */
import { ELLIPSIS } from './clip.ts'
import type { Line } from './lines.ts'
import { HAS_SLASH } from './scan.ts'

interface Grouping {
  /** A quick test that spares most lines the pattern. */
  mayMatch: (line: Line) => boolean
  /** Its first capture is what the members share. */
  pattern: RegExp
  join: (shared: string, members: RegExpExecArray[]) => string
}

const column = (members: RegExpExecArray[], capture: number, separator: string): string =>
  members.map((member) => member[capture]).join(separator)
const names = (members: RegExpExecArray[]): string => `{${column(members, 2, ', ')}} [${members.length} entries]`

const GROUPINGS: readonly Grouping[] = [
  // Search hits. The line numbers come first, so that they outlast the text when the group is clipped.
  {
    mayMatch: ({ signal }) => signal === 'location',
    pattern: /^([\w./@\\\u0080-\uffff-]+\.[A-Za-z]\w*:)(\d+):\s*(.*)/,
    join: (file, hits) => `${file}${column(hits, 2, ',')}: ${column(hits, 3, ' | ')}`,
  },
  // Paths in one folder, perhaps after a label such as `modified:`.
  {
    mayMatch: ({ cues }) => (cues & HAS_SLASH) !== 0,
    pattern: /^((?:[A-Za-z?]{1,2}\s+|[a-z ]{1,15}:\s+)?[^\s"'(<]*[/\\])([^\s/\\:,]+\/?)$/,
    join: (folder, entries) => folder + names(entries),
  },
  // A long listing, less its sizes and dates.
  {
    mayMatch: ({ body }) => body[1] === 'r',
    pattern: /^([-dl][-rwxsStT]{9})\S? .*? (?:\d\d:\d\d|\d\d? {2}\d{4}) (.+)/,
    join: (mode, entries) => `${mode} ${ELLIPSIS} ${names(entries)}`,
  },
]

interface Group {
  /** Its place in the result. */
  index: number
  first: Line
  grouping: Grouping
  members: RegExpExecArray[]
}

function matchGrouping(line: Line): [Grouping, RegExpExecArray] | undefined {
  if (line.signal !== 'none' && line.signal !== 'location') return undefined
  for (const grouping of GROUPINGS) {
    const match = grouping.mayMatch(line) && grouping.pattern.exec(line.body)
    if (match) return [grouping, match]
  }
  return undefined
}

/** Merges within each unbroken run of entries. A line that reports a failure stays as it is. */
export function groupLines(lines: readonly Line[]): Line[] {
  const result: Line[] = []
  const open = new Map<string, Group>()
  const closeGroups = (): void => {
    for (const [shared, { index, first, grouping, members }] of open) {
      if (members.length === 1) continue
      result[index] = { ...first, body: grouping.join(shared, members), span: members.length }
    }
    open.clear()
  }

  let previousSpan = 1
  for (const line of lines) {
    const isWhole = line.span === 1 && previousSpan === 1
    previousSpan = line.span
    const found = isWhole ? matchGrouping(line) : undefined
    if (open.size > 0 && (!found || line.opensBlock)) closeGroups()
    if (found) {
      const [grouping, match] = found
      const shared = match[1] as string
      const group = open.get(shared)
      if (group) {
        group.members.push(match)
        continue
      }
      open.set(shared, { index: result.length, first: line, grouping, members: [match] })
    }
    result.push(line)
  }
  closeGroups()
  return result
}
