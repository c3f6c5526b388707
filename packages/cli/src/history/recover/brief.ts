/** Writes the short form of a history within a size. The record comes first, and the other sections share the rest. */
import { clip, counted, cutMiddle, largestFitting } from '../../../../shim/src/internal.ts'
import { fenced, origin } from './markdown.ts'
import { inline, printable } from './printable.ts'
import { type BriefParts, briefPartsOf } from './record.ts'
import { gapsWithin, type Selection } from './selection.ts'

export const DEFAULT_TOKENS = 4000
export const MIN_TOKENS = 500
/** Of UTF-8. Holds for code and for Chinese; English prose takes about four. */
const BYTES_PER_TOKEN = 3

/** Cutting a summary shorter than this leaves too little of it to be of use. */
const MIN_SUMMARY_CHARS = 400
/** Of the room, when the record does not fit whole. */
const RECORD_SHARE = 0.75

const sizeOf = (text: string): number => Buffer.byteLength(text)
const section = (title: string, body: string): string => printable(`\n## ${title}\n\n${body}\n`)

/** The largest `write(size)` from `low` to `high` that fits, else nothing. */
function fitted(low: number, high: number, room: number, write: (size: number) => string): string {
  const size = largestFitting(low, high, (tried) => sizeOf(write(tried)) <= room)
  return size === undefined ? '' : write(size)
}

function fitRecord({ record }: BriefParts, room: number): string {
  const frame = (body: readonly string[]): string => section('The record, oldest first', body.join('\n'))
  const whole = record(Infinity, frame)
  return sizeOf(whole) <= room ? whole : record(room * RECORD_SHARE, frame)
}

/** As many of the last lines as fit. */
function fitList(title: string, lines: readonly string[], room: number): string {
  const last = (count: number): string => {
    const note = count < lines.length ? [`[${counted(lines.length - count, 'earlier line')} left out]`] : []
    return section(title, fenced([...note, ...lines.slice(-count).map(inline)].join('\n')))
  }
  return fitted(1, lines.length, room, last)
}

function fitSummary(summary: string | undefined, room: number): string {
  if (summary === undefined) return ''
  const cut = (chars: number): string => section('The last good summary', fenced(cutMiddle(summary, chars)))
  return fitted(MIN_SUMMARY_CHARS, Math.max(MIN_SUMMARY_CHARS, summary.length), room, cut)
}

export function formatBrief(selection: Selection, tokens: number): string {
  const parts = briefPartsOf(selection)
  const hasGap = gapsWithin(selection.span, selection.session).length > 0
  const source = origin(selection)
  let text = `# Recovered history

This is the short form of an earlier conversation. Its rules hold until changed. Do not redo what was answered or resume \
what was stopped, and read a file again before you change it.${hasGap ? ' Part of the log could not be read.' : ''}

${fitted(1, source.length, (tokens * BYTES_PER_TOKEN) / 8, (chars) => clip(source, chars))}`
  const room = (): number => tokens * BYTES_PER_TOKEN - sizeOf(text)
  text += fitRecord(parts, room())
  text += fitSummary(parts.summary, room())
  return text + fitList("The assistant's last steps", parts.steps, room())
}
