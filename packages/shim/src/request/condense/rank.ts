/** Sorts lines by what a summary needs them for. */
import type { Line } from './lines.ts'
import { HAS_DIGIT, HAS_LETTER, HAS_NON_ASCII } from './scan.ts'

/** Each list holds indices of lines, in order. A pass or a step of progress is in none. */
export interface Ranking {
  totals: number[]
  failures: number[]
  titles: number[]
  locations: number[]
  /** The lines around failures, by distance. */
  context: number[][]
  /** The remaining first sightings, shallowest first: a file's outline, or a diff's changes before its context. */
  outline: number[][]
  /** Lines that differ from an earlier one only in numbers. */
  repeatedReports: number[]
  repeats: number[]
  /** How many lines look like this one, where it is the first of them. */
  lookAlikes: Int32Array
}

const CONTEXT_AFTER = 4
const CONTEXT_BEFORE = 2
const MAX_DEPTH = 8
/** A line that opens a block counts as this much shallower than it is. */
const OPENER_LEAD = 5

const hasWords = (line: Line): boolean => (line.cues & (HAS_LETTER | HAS_DIGIT | HAS_NON_ASCII)) !== 0

/** False past either end, and for noise or a copy of the line before. */
export function isWorthKeeping(lines: readonly Line[], index: number): boolean {
  if (index < 0 || index >= lines.length) return false
  const { signal, shape, body } = lines[index] as Line
  const before = index > 0 ? lines[index - 1] : undefined
  return signal !== 'noise' && !(before?.shape === shape && before.body === body)
}

function addContext(context: number[][], lines: readonly Line[], failure: number, blockStart: number): void {
  const add = (index: number, distance: number): void => {
    if (isWorthKeeping(lines, index) && hasWords(lines[index] as Line)) (context[distance] ??= []).push(index)
  }
  if (blockStart < failure) add(blockStart, 0)
  for (let distance = 1; distance <= CONTEXT_AFTER; distance++) add(failure + distance, distance - 1)
  for (let distance = 1; distance <= CONTEXT_BEFORE; distance++) add(failure - distance, distance)
}

function depthOf(line: Line, next: Line | undefined): number {
  const opens = line.opensBlock || (next !== undefined && !next.opensBlock && next.indent > line.indent)
  return Math.min(line.indent, MAX_DEPTH) + (opens ? 0 : OPENER_LEAD)
}

export function rankLines(lines: readonly Line[]): Ranking {
  const ranking: Ranking = {
    totals: [],
    failures: [],
    titles: [],
    locations: [],
    context: [],
    outline: [],
    repeatedReports: [],
    repeats: [],
    lookAlikes: new Int32Array(lines.length),
  }
  const firstOfShape = new Map<number, number>()
  let blockStart = 0
  lines.forEach((line, index) => {
    if (line.opensBlock) blockStart = index
    // One digit can tell a failure from a success, as in an HTTP status.
    const shape = line.signal === 'failure' ? ~line.shape : line.shape
    const first = firstOfShape.get(shape) ?? index
    if (first === index) firstOfShape.set(shape, index)
    if (hasWords(line)) (ranking.lookAlikes[first] as number)++

    if (!isWorthKeeping(lines, index)) return
    if (line.signal === 'title') ranking.titles.push(index)
    else if (first < index || !hasWords(line)) {
      ranking[line.signal === 'none' ? 'repeats' : 'repeatedReports'].push(index)
    } else if (line.signal === 'total') ranking.totals.push(index)
    else if (line.signal === 'failure') {
      ranking.failures.push(index)
      addContext(ranking.context, lines, index, blockStart)
    } else if (line.signal === 'location') ranking.locations.push(index)
    else (ranking.outline[depthOf(line, lines[index + 1])] ??= []).push(index)
  })
  return ranking
}
