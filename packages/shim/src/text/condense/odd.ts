/** Finds the lines that break a pattern which the rest of the output keeps, whatever their wording. */
import { MAX_PIECE } from './lines.ts'

const WORD = /[\p{L}\p{N}_]+(?:[.-][\p{L}\p{N}_]+)*|[^\s!-~]/gu
/** A word is rare in a place if it stands there at most this often. */
const RARE = 3
/** A place is steady if it has this many words for each rare one. */
const STEADY = 15

type Place = string | number

interface Tally {
  total: number
  /** How many of the place's words are rare ones. */
  rare: number
  counts: Map<string, number>
}

/** Visits each word in each of its places: its column from either end and among lines as long, and after its neighbour. */
function eachPlace(rows: readonly string[][], visit: (place: Place, word: string, row: number) => void): void {
  rows.forEach((words, row) => {
    words.forEach((word, column) => {
      visit(column, word, row)
      visit(column - words.length, word, row)
      visit(words.length * MAX_PIECE + column, word, row)
      // A line's first word follows the first word of the line above, as the lines of a repeated block do.
      visit(words[column - 1] ?? `\n${rows[row - 1]?.[0]}`, word, row)
    })
  })
}

/**
 * The lines that have a rare word in a steady place, such as another status in a table's column: each one's index, and
 * how odd it is, from 1 up.
 */
export function oddLines(texts: readonly string[]): Map<number, number> {
  const rows = texts.map((text) => text.match(WORD) ?? [])
  const totals = new Map<Place, number>()
  eachPlace(rows, (place) => totals.set(place, (totals.get(place) ?? 0) + 1))

  const tallies = new Map<Place, Tally>()
  for (const [place, total] of totals) if (total >= STEADY) tallies.set(place, { total, rare: 0, counts: new Map() })
  eachPlace(rows, (place, word) => {
    const tally = tallies.get(place)
    if (!tally) return
    const count = (tally.counts.get(word) ?? 0) + 1
    tally.counts.set(word, count)
    if (count <= RARE) tally.rare++
    else if (count === RARE + 1) tally.rare -= RARE
  })

  const odd = new Map<number, number>()
  eachPlace(rows, (place, word, row) => {
    const tally = tallies.get(place)
    if (tally === undefined || tally.rare === 0) return
    const oddness = tally.total / (tally.rare * STEADY)
    if (oddness < (odd.get(row) ?? 1)) return
    if ((tally.counts.get(word) ?? 0) <= RARE) odd.set(row, oddness)
  })
  return odd
}
