/** How far each step of shrinking cuts a gated request. */
import { textOf, toolResultsIn } from '../dsh/shapes.ts'
import type { Message } from '../dsh/types.ts'
import type { Caps } from './transcript.ts'

/** Room for a mark of the cut and little else. */
const MIN_RESULT_CHARS = 40

/** `share` is how much of the tool output stays. The steps are large because a compaction has few requests. */
const STEPS: readonly { share: number; assistantMaxChars: number }[] = [
  { share: 1 / 4, assistantMaxChars: 0 },
  { share: 1 / 16, assistantMaxChars: 2000 },
  { share: 0, assistantMaxChars: 200 },
]

export const LAST_SHRINK_STEP: number = STEPS.length

/** The one cap that fits all results into `budget`. Short results stay whole and leave their share to long ones. */
function capWithin(lengths: readonly number[], budget: number): number {
  let left = budget
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index))
    if (length > share) return share
    left -= length
  }
  return budget
}

/** @param step - 0 for the user's own cap, up to `LAST_SHRINK_STEP`. */
export function capsAt(step: number, messages: readonly Message[], toolResultMaxChars: number): Caps {
  const { share, assistantMaxChars } = STEPS[step - 1] ?? {}
  if (share === undefined) return { toolResultMaxChars }
  const ownCap = toolResultMaxChars || Infinity
  const lengths = messages.flatMap(toolResultsIn).map((blocks) => Math.min(ownCap, textOf(blocks).length))
  const budget = Math.floor(share * lengths.reduce((sum, length) => sum + length, 0))
  const cap = Math.max(MIN_RESULT_CHARS, capWithin(lengths, budget))
  return { toolResultMaxChars: Math.min(ownCap, cap), assistantMaxChars }
}
