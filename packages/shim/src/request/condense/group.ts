/** Merges the lines that share a folder, a file or a message, within each unbroken run of such lines. */
import { DIAGNOSTICS, type Grouping, LISTINGS, type Member } from './groupings.ts'
import type { Line } from './lines.ts'

interface Group {
  /** Its place in the result. */
  index: number
  first: Line
  grouping: Grouping
  members: [Member, ...Member[]]
}

/** @param roomForFailures - failures stay as they are if they all fit in this. */
export function groupLines(lines: readonly Line[], roomForFailures: number): Line[] {
  const failureChars = lines.reduce((total, { signal, body }) => total + (signal === 'failure' ? body.length : 0), 0)
  const groupings = failureChars > roomForFailures ? [...LISTINGS, DIAGNOSTICS] : LISTINGS
  const result: Line[] = []
  const open = new Map<string, Group>()
  /** Usually the next line's too, which spares hashing its key. */
  let latest: Group | undefined

  const closeGroups = (): void => {
    if (open.size === 0) return
    for (const { index, first, grouping, members } of open.values()) {
      if (members.length > 1) result[index] = { ...first, body: grouping.join(first, members), span: members.length }
    }
    open.clear()
    latest = undefined
  }

  /** False if the line is of no kind that forms groups. */
  const addToGroup = (line: Line): boolean => {
    for (const grouping of groupings) {
      const member = grouping.parse(line)
      if (member === undefined) continue
      if (latest?.members[0].key !== member.key) latest = open.get(member.key)
      if (latest) latest.members.push(member)
      else {
        latest = { index: result.push(line) - 1, first: line, grouping, members: [member] }
        open.set(member.key, latest)
      }
      return true
    }
    return false
  }

  let previousSpan = 1
  for (const line of lines) {
    if (line.opensBlock) closeGroups()
    const isWhole = line.span === 1 && previousSpan === 1
    previousSpan = line.span
    if (isWhole && addToGroup(line)) continue
    closeGroups()
    result.push(line)
  }
  closeGroups()
  return result
}
