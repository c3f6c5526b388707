/** Writes the short form of a history within a size. The record comes first, and the last good summary gets the rest. */
import {
  clip,
  cutMiddle,
  type Facts,
  factsOf,
  largestFitting,
  lastGoodSummary,
  writeRecord,
} from '../../../../shim/src/internal.ts'
import { fenced, origin } from './markdown.ts'
import { printable } from './printable.ts'
import { gapsWithin, isSelected, type Selection } from './selection.ts'

export const DEFAULT_TOKENS = 4000
export const MIN_TOKENS = 500
/** Of UTF-8. Holds for code and for Chinese; English prose takes about four. */
const BYTES_PER_TOKEN = 3

/** Cutting a summary shorter than this leaves too little of it to be of use. */
const MIN_SUMMARY_CHARS = 400
/** Of the room, when the record does not fit whole. The user's words matter most, but the summary needs some too. */
const RECORD_SHARE = 0.75
const STEPS_SHARE = 0.25

const sizeOf = (text: string): number => Buffer.byteLength(text)
const section = (title: string, body: string): string => printable(`\n## ${title}\n\n${body}\n`)

/** The largest `write(size)` from `low` to `high` that fits, else nothing. */
function fitted(low: number, high: number, room: number, write: (size: number) => string): string {
  const size = largestFitting(low, high, (tried) => sizeOf(write(tried)) <= room)
  return size === undefined ? '' : write(size)
}

function fitRecord(facts: Facts, room: number): string {
  const frame = (body: readonly string[]): string => section('The record, oldest first', body.join('\n'))
  const within = (bytes: number): string => writeRecord(facts, { bytes, stepBytes: room * STEPS_SHARE, frame }) ?? ''
  const whole = within(Infinity)
  return sizeOf(whole) <= room ? whole : within(room * RECORD_SHARE)
}

function fitSummary(summary: string | undefined, room: number): string {
  if (summary === undefined) return ''
  const cut = (chars: number): string => section('The last good summary', fenced(cutMiddle(summary, chars)))
  return fitted(MIN_SUMMARY_CHARS, Math.max(MIN_SUMMARY_CHARS, summary.length), room, cut)
}

export function formatBrief(selection: Selection, tokens: number): string {
  const { session, compaction } = selection
  const entries = session.conversation.history
  const history = entries.filter((entry) => isSelected(entry, selection))
  const own = compaction ? entries.filter((entry) => entry.compaction?.id === compaction.id) : []
  const summary = lastGoodSummary([...history, ...own])
  const facts = factsOf(history, { startDir: session.log.project, stepsFrom: summary?.index ?? 0 })
  const hasGap = gapsWithin(selection.span, selection.session).length > 0
  const source = origin(selection)
  let text = `# Recovered history

This is the short form of an earlier conversation. Later messages outrank earlier ones, and files may have changed \
since.${hasGap ? ' Part of the log could not be read.' : ''}

${fitted(1, source.length, (tokens * BYTES_PER_TOKEN) / 8, (chars) => clip(source, chars))}`
  const room = (): number => tokens * BYTES_PER_TOKEN - sizeOf(text)
  text += fitRecord(facts, room())
  return text + fitSummary(summary?.text.trim(), room())
}
