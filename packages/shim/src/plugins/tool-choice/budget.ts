/** Shares a gated request's budget out among the parts of its history. */
import type { Entry } from '../../session/entry.ts'
import { type AllCaps, isStep } from './transcript.ts'

/** Room for a mark of the cut and little else. */
const MIN_CHARS = 40
const ENTRY_CHARS = 24
/** A call and its result. */
const MIN_STEPS = 2

const sum = (lengths: readonly number[]): number => lengths.reduce((total, length) => total + length, 0)

/** The one cap that fits all texts into `budget`, or 0 if they fit whole. Short ones leave their share to long ones. */
function capWithin(lengths: readonly number[], budget: number): number {
  let left = budget
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index))
    if (length > share) return Math.max(MIN_CHARS, share)
    left -= length
  }
  return 0
}

/**
 * Tool results give way first, then the assistant's text. What stands in the user's role, and with it the images, is
 * cut only when it would leave the rest no room.
 */
export function capsWithin(entries: readonly Entry[], maxChars: number, toolResultMaxChars: number): AllCaps {
  const maxSteps = Math.max(MIN_STEPS, Math.floor(maxChars / (2 * (MIN_CHARS + ENTRY_CHARS))))
  const steps = entries.filter(isStep)
  const kept = steps.slice(-maxSteps)
  const lengthsOf = (some: readonly Entry[]): number[] => some.map(({ text }) => text.length)
  const users = lengthsOf(entries.filter((entry) => !isStep(entry)))
  const assistants = lengthsOf(kept.filter(({ kind }) => kind !== 'result'))
  const resultCap = toolResultMaxChars || Infinity
  const results = lengthsOf(kept.filter(({ kind }) => kind === 'result')).map((length) => Math.min(length, resultCap))

  const room = maxChars - (users.length + kept.length) * ENTRY_CHARS
  const fitsWhole = sum(users) + kept.length * MIN_CHARS <= room
  const forUsers = fitsWhole ? sum(users) : Math.max(room / 2, room - sum(assistants) - sum(results))
  const forSteps = room - forUsers
  const forAssistants = Math.min(sum(assistants), Math.max(forSteps / 2, forSteps - sum(results)))
  return {
    maxSteps,
    userMaxChars: capWithin(users, forUsers),
    assistantMaxChars: capWithin(assistants, forAssistants),
    toolResultMaxChars: capWithin(results, forSteps - forAssistants) || toolResultMaxChars,
  }
}
