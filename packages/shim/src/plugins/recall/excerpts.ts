/** Quotes parts of passages, each under a label that says when and where it came from. */
import { addressOf, type Passage } from '../../session/passages.ts'
import { escapeControls, excerptOf } from '../../text/escape.ts'
import { quote } from '../../text/quote.ts'
import type { Match } from './search.ts'

/** A longer line beside a match costs more room than it is worth. */
const MAX_CONTEXT_CHARS = 200
const SPEAKERS = {
  user: 'the user',
  assistant: 'the assistant',
  context: 'dsh, a plugin or another agent',
  checkpoint: 'a checkpoint',
}

function originOf({ entry: { kind, tool = 'a tool', isError }, call }: Passage): string {
  if (kind === 'call') return `call of ${excerptOf(tool)}`
  if (kind !== 'result') return `message from ${SPEAKERS[kind]}`
  const origin = `${isError ? 'error' : 'result'} of ${excerptOf(tool)}`
  if (call === '') return origin
  return `${origin} (${excerptOf(call.replace(/\s+/g, ' '))})`
}

const toMinute = (time: number): string =>
  new Date(time).toISOString().slice(0, 'YYYY-MM-DDThh:mm'.length).replace('T', ' ')

function whenAndWhere(passage: Passage): string {
  const { turn, time } = passage.entry
  const parts: string[] = []
  if (turn) parts.push(`turn ${turn.number}`)
  if (time) parts.push(`${toMinute(time)} UTC`)
  parts.push(originOf(passage))
  return parts.join(', ')
}

const labelOf = ({ passage, start }: Match): string => `${addressOf(passage.id, start)}, ${whenAndWhere(passage)}`

export function withContext({ passage, start, end }: Match, lines: number): Match {
  for (let line = 0; line < lines; line++) {
    const before = passage.text.slice(Math.max(0, start - MAX_CONTEXT_CHARS), start)
    // Where the slice was cut short, its edge is no line's edge.
    const lineBefore = start > MAX_CONTEXT_CHARS ? /(?<=\n)[^\n]*\n$/ : /(?<=^|\n)[^\n]*\n$/
    start -= lineBefore.exec(before)?.[0].length ?? 0
    const after = passage.text.slice(end, end + MAX_CONTEXT_CHARS)
    const lineAfter = after.length === MAX_CONTEXT_CHARS ? /^\n[^\n]*(?=\n)/ : /^\n[^\n]*/
    end += lineAfter.exec(after)?.[0].length ?? 0
  }
  return { passage, start, end }
}

function joined(matches: Match[]): Match[] {
  const runs: Match[] = []
  for (const match of matches.toSorted((a, b) => a.start - b.start)) {
    const last = runs.at(-1)
    if (last && match.start <= last.end + 1) last.end = Math.max(last.end, match.end)
    else runs.push({ ...match })
  }
  return runs
}

function textOf({ passage: { text }, start, end }: Match): string {
  const cut = (outside = '\n'): string => (outside === '\n' ? '' : '…')
  return cut(text[start - 1]) + text.slice(start, end).replace(/[^\r\n\t]+/g, escapeControls) + cut(text[end])
}

/** With nothing added or spelled out, so that it can be copied. A provider may refuse half of a surrogate pair. */
export function exactExcerpt(match: Match): string {
  const { passage, start, end } = match
  return quote({ label: labelOf(match), text: passage.text.slice(start, end).toWellFormed() })
}

/** One quotation for each passage, in the order of their first matches. */
export function excerpts(matches: readonly Match[]): string[] {
  return Array.from(Map.groupBy(matches, ({ passage }) => passage).values(), (ofPassage) => {
    const runs = joined(ofPassage)
    const later = runs.slice(1).map((run) => `\n… ${addressOf(run.passage.id, run.start)}\n${textOf(run)}`)
    return quote({ label: labelOf(runs[0] as Match), text: textOf(runs[0] as Match) + later.join('') })
  })
}

/** The same lines for the chat, which shows them as plain text. Indented, none can pass for a label. */
export function excerptsForUser(matches: readonly Match[]): string[] {
  return [...Map.groupBy(matches, ({ passage }) => passage)].map(([passage, ofPassage]) => {
    const text = joined(ofPassage).map(textOf).join('\n…\n')
    return [`From ${whenAndWhere(passage)}:`, ...text.split(/\r\n|\r|\n/)].join('\n    ')
  })
}
