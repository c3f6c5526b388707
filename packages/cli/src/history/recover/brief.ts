/** Writes the gist of a history within a size. The user's decisions come first, and the other sections share the rest. */
import { clip, counted, cutMiddle, type Facts, largestFitting, writeRecord } from '../../../../shim/src/internal.ts'
import type { Gist } from './gist.ts'
import type { Target } from './locate.ts'
import { fenced, origin } from './markdown.ts'
import { inline, printable } from './printable.ts'

export const DEFAULT_TOKENS = 4000
export const MIN_TOKENS = 500
/** Of UTF-8. Holds for code and for Chinese; English prose takes about four. */
const BYTES_PER_TOKEN = 3

/** Cutting a summary shorter than this leaves too little of it to be of use. */
const MIN_SUMMARY_CHARS = 400
/** Of the room, when the decisions do not fit whole. */
const DECISIONS_SHARE = 0.75
/** Of what is left after the decisions. */
const FILES_SHARE = 0.25

const sizeOf = (text: string): number => Buffer.byteLength(text)
const section = (title: string, body: string): string => printable(`\n## ${title}\n\n${body}\n`)

/** The largest `write(size)` from `low` to `high` that fits, else nothing. */
function fitted(low: number, high: number, room: number, write: (size: number) => string): string {
  const size = largestFitting(low, high, (tried) => sizeOf(write(tried)) <= room)
  return size === undefined ? '' : write(size)
}

/** As the record has them, but framed for a reader that is to summarize them too. */
function fitDecisions(facts: Facts, room: number): string {
  const frame = (body: readonly string[]): string => section('What the user decided, oldest first', body.join('\n'))
  const within = (bytes: number): string => writeRecord(facts, { bytes, frame }) ?? ''
  const whole = within(Infinity)
  return sizeOf(whole) <= room ? whole : within(room * DECISIONS_SHARE)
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

export function formatBrief(target: Target, gist: Gist, tokens: number): string {
  const source = origin(target)
  let text = `# Recovered history

This is the short form of an earlier conversation. Its rules hold until changed. Do not redo what was answered or resume \
what was stopped, and read a file again before you change it.${gist.hasGap ? ' Part of the log could not be read.' : ''}

${fitted(1, source.length, (tokens * BYTES_PER_TOKEN) / 8, (chars) => clip(source, chars))}`
  const room = (): number => tokens * BYTES_PER_TOKEN - sizeOf(text)
  text += fitDecisions(gist.facts, room())
  text += fitList('Files written or edited', gist.files, room() * FILES_SHARE)
  text += fitSummary(gist.summary, room())
  return text + fitList("The assistant's last steps", gist.steps, room())
}
