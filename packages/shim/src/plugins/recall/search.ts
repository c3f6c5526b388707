/** Finds the lines that answer a query best. It scans the text each time, and so keeps no index. */
import type { Passage } from '../../session/passages.ts'
import type { Query } from './query.ts'

export interface Match {
  passage: Passage
  start: number
  end: number
}

/** A longer line, such as minified JSON, is taken in pieces. */
const MAX_LINE_CHARS = 1000
const PIECE_REACH_CHARS = MAX_LINE_CHARS / 4
const USUAL_LINE_CHARS = 60
/** A term that uses up its share of these lines is common: it still counts, but only in lines that others find. */
const MAX_LINES = 12_000
/** What a term counts for if it stands only in the call that gave the line. */
const CALL_SHARE = 0.4
/** A phrase weighs as much as a fairly rare term. */
const PHRASE_WEIGHT = 5
/** A line with less than this share of the best score is noise. */
const MIN_SHARE = 0.1

function lineAround(text: string, at: number): [start: number, end: number] {
  const from = Math.max(0, at - MAX_LINE_CHARS)
  const near = text.slice(from, at + MAX_LINE_CHARS + 1)
  const start = at === 0 ? 0 : from + near.lastIndexOf('\n', at - from - 1) + 1
  const newline = near.indexOf('\n', at - from)
  const end = from + (newline < 0 ? near.length : newline)
  if (end - start <= MAX_LINE_CHARS) return [start, end]
  return [Math.max(start, at - PIECE_REACH_CHARS), Math.min(end, at + PIECE_REACH_CHARS)]
}

/** The lines that hold any term, and for each term a weight that grows with its rarity. */
function scan(passages: readonly Passage[], terms: readonly RegExp[]): { lines: Match[]; weights: number[] } {
  const found = passages.map(() => new Map<number, Match>())
  const weights = terms.map((term) => {
    let count = 0
    let chars = 0
    for (const [index, passage] of passages.entries()) {
      if (count > MAX_LINES / terms.length) break
      chars += passage.text.length
      term.lastIndex = 0
      let hit = term.exec(passage.text)
      while (hit !== null) {
        count++
        const [start, end] = lineAround(passage.text, hit.index)
        found[index]?.set(start, { passage, start, end })
        term.lastIndex = Math.max(end, term.lastIndex)
        hit = term.exec(passage.text)
      }
    }
    return Math.log(2 + chars / USUAL_LINE_CHARS / (count + 1))
  })
  return { lines: found.flatMap((lines) => [...lines.values()]), weights }
}

/** Best first, and among equals the newest. */
function ranked(lines: readonly Match[], { terms, words, phrases }: Query, weights: readonly number[]): Match[] {
  const termsIn = (text: string): boolean[] => terms.map((term) => text.search(term) >= 0)
  const inCalls = new Map<Passage, boolean[]>()
  const seen = new Map<string, number>()
  let best = 0
  const scored = lines.flatMap((match) => {
    const { passage, start, end } = match
    const line = passage.text.slice(start, end)
    const inLine = termsIn(line)
    if (!words.some((parts) => parts.filter((part) => inLine[part]).length > parts.length / 2)) return []
    const inCall = inCalls.get(passage) ?? termsIn(passage.call.slice(0, MAX_LINE_CHARS))
    inCalls.set(passage, inCall)
    let score = PHRASE_WEIGHT * phrases.filter((phrase) => phrase.test(line)).length
    weights.forEach((weight, at) => {
      if (inLine[at]) score += weight
      else if (inCall[at]) score += weight * CALL_SHARE
    })
    best = Math.max(best, score)
    // A file that was read five times must not fill the answer, whatever numbers its lines had.
    const wording = line.replace(/^[\s\d:→]+/, '')
    const copies = (seen.get(wording) ?? 0) + 1
    seen.set(wording, copies)
    return { match, score, rank: score / copies / (1 + line.length / MAX_LINE_CHARS) }
  })
  return scored
    .filter(({ score }) => score >= MIN_SHARE * best)
    .sort((a, b) => b.rank - a.rank)
    .map(({ match }) => match)
}

export function search(passages: readonly Passage[], query: Query, limit: number): Match[] {
  const { lines, weights } = scan(passages, query.terms)
  return ranked(lines, query, weights).slice(0, limit)
}
