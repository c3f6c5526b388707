/** Decides which lines get the budget. */
import type { Line } from './lines.ts'
import { isWorthKeeping, type Ranking } from './rank.ts'
import { MIN_WIDTH, type Selection } from './selection.ts'

/** One kind of line. */
interface Claim {
  /** Lists of line indices, the most needed list first. */
  tiers: number[][]
  /** Its part of the budget in the first round, which keeps one kind from crowding out the others. */
  share: number
  /** Its lines are clipped to make room for each other, but not below this. */
  minWidth: number
}

const WHOLE = Infinity
export const FAILURE_SHARE = 0.75
/** Wider than any line but a group, since a clip could take the words that matter. */
const FAILURE_WIDTH = 280

/** Takes two lines from the start for each one from the end, until one does not fit. */
function keepFromEnds(selection: Selection, indices: readonly number[], width: number, floor: number): number | null {
  for (let taken = 0, head = 0, tail = indices.length - 1; head <= tail; taken++) {
    const index = indices[taken % 3 === 1 ? tail-- : head++] as number
    if (!selection.keep(index, width, selection.room - floor)) return index
  }
  return null
}

/** Spends at most `allowance` on a claim. Returns the first line that did not fit, if any. */
function grant(selection: Selection, tiers: Claim['tiers'], minWidth: number, allowance: number): number | null {
  const floor = selection.room - allowance
  for (const indices of tiers) {
    if (!indices?.length) continue
    const width = Math.max(minWidth, Math.floor((selection.room - floor) / indices.length) - 1)
    const refused = keepFromEnds(selection, indices, width, floor)
    if (refused !== null) return refused
  }
  return null
}

export function spendBudget(selection: Selection, lines: readonly Line[], ranking: Ranking): void {
  const budget = selection.room
  const last = lines.length - 1
  const edge = (from: number, step: number): number[] =>
    [from, from + step, from + 2 * step].filter((index) => isWorthKeeping(lines, index))
  const claims: Claim[] = [
    { tiers: [ranking.totals], share: 0.2, minWidth: 120 },
    { tiers: [ranking.failures], share: FAILURE_SHARE, minWidth: FAILURE_WIDTH },
    { tiers: [ranking.titles], share: 0.6, minWidth: 100 },
    { tiers: [edge(last, -1), edge(0, 1)], share: 0.15, minWidth: 100 },
    { tiers: [ranking.locations], share: 0.25, minWidth: 80 },
    { tiers: ranking.context, share: 0.3, minWidth: 120 },
    { tiers: [ranking.repeatedReports], share: 0.25, minWidth: FAILURE_WIDTH },
    { tiers: ranking.outline, share: 0.5, minWidth: 100 },
  ]

  // The last line, which holds the exit status, and the first come before everything, however small the budget.
  const edgeWidth = Math.max(MIN_WIDTH, Math.floor(budget / 5))
  selection.keep(last, edgeWidth)
  selection.keep(0, edgeWidth)
  if (ranking.failures[0] !== undefined) selection.keepPart(ranking.failures[0], FAILURE_WIDTH)

  for (const { tiers, share, minWidth } of claims) grant(selection, tiers, minWidth, budget * share)
  for (const { tiers, minWidth } of claims) grant(selection, tiers, minWidth, selection.room)
  for (const tiers of [[[0, last]], ...claims.map((claim) => claim.tiers), [ranking.repeats]]) {
    const refused = grant(selection, tiers, WHOLE, selection.room)
    if (refused !== null) selection.keepPart(refused, WHOLE)
  }
}
