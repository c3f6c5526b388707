/** Finds text that a model only repeated: its own, in a loop, or the request's. */
import { type Expectation, type History, showsWork } from './expectation.ts'
import { isHeading, keyOf, linesOf } from './markdown.ts'

const LOOP_WINDOW_CHARS = 50_000
/** Up to three alike lines occur in honest lists. */
const MIN_LOOP_ROUNDS = 4
/** A model that loops seldom gets out again, so a loop in the middle needs much more evidence than one at the end. */
const MIN_CLOSING_LOOP_CHARS = 200
const MIN_INNER_LOOP_CHARS = 2000
/** With less text of its own than this share, a reply is a copy. */
const MIN_OWN_SHARE = 0.5

/** The prefix function of Knuth, Morris and Pratt, read backwards, gives the period of every ending in one pass. */
function endsInLoop(text: string, minChars: number): boolean {
  const tail = text
    .slice(-LOOP_WINDOW_CHARS)
    // The numbers of a list hide a loop, and the padding of a table is none.
    .replace(/^\d+[.)] |[ :|-]{4,}/gm, '')
    .trimEnd()
  const fromEnd = (index: number): number => tail.charCodeAt(tail.length - 1 - index)
  const borders = new Int32Array(tail.length)
  for (let index = 1, border = 0; index < tail.length; index++) {
    while (border > 0 && fromEnd(index) !== fromEnd(border)) border = borders[border - 1] ?? 0
    if (fromEnd(index) === fromEnd(border)) border++
    borders[index] = border
    const length = index + 1
    if (length >= minChars && length >= MIN_LOOP_ROUNDS * (length - border)) return true
  }
  return false
}

/** Whether the text ends in a loop, or a long one runs through its middle. */
export function loops(text: string): boolean {
  return endsInLoop(text, MIN_CLOSING_LOOP_CHARS) || endsInLoop(text.slice(0, text.length / 2), MIN_INNER_LOOP_CHARS)
}

function ownShare(lines: readonly string[], sources: readonly string[]): number {
  const keys = lines.map(keyOf)
  const own = new Set(keys)
  for (const source of sources) for (const line of linesOf(source)) own.delete(keyOf(line))
  const totalChars = keys.join('').length
  if (totalChars === 0) return 0
  return keys.filter((key) => own.has(key)).join('').length / totalChars
}

/** Whether work was done and yet every line, after any lead-in, is from the request: the last checkpoint, say. */
export function addsNothing(lines: readonly string[], { template = [], history }: Expectation): boolean {
  if (!showsWork(history)) return false
  const body = lines.slice(Math.max(0, lines.findIndex(isHeading)))
  return ownShare(body, [...template, ...history.user, ...history.assistant, ...history.toolOutput]) === 0
}

export function mostlyCopies(lines: readonly string[], { template = [], history }: Expectation): boolean {
  const body = lines.filter((line) => !isHeading(line) && keyOf(line) !== '')
  if (body.length === 0) return false
  return ownShare(body, [...template, ...(history?.toolOutput ?? [])]) < MIN_OWN_SHARE
}

/** Whether `text` has most words of a user's line of four or more. Each Chinese character counts as a word. */
export function restatesUser(text: string, history: History | undefined): boolean {
  const wordsOf = (line: string): Set<string> => new Set(line.toLowerCase().match(/\p{sc=Han}|[^\p{sc=Han}\P{L}]+/gu))
  const known = wordsOf(text)
  const lines = history?.user.flatMap(linesOf).map((line) => [...wordsOf(line)]) ?? []
  return lines.some((line) => line.length >= 4 && line.filter((word) => known.has(word)).length >= line.length * 0.65)
}
