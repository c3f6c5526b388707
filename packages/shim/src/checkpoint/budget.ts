/** Fits the record into its budget, by one order of what gives way. No rule here reads anybody's language. */
import { largestFitting } from '../text/fit.ts'
import { bytesWithin } from '../text/tokens.ts'
import { type Draft, draftOf } from './draft.ts'
import type { Facts } from './facts.ts'
import { writeFrame } from './record.ts'
import { type Allowance, render } from './render.ts'

/** The record is in every later request, so even a huge window gives it no more. */
const MAX_TOKENS = 20_000
/** A text that is cut keeps this much. */
const MIN_KEPT_CHARS = 80
/** However many messages there are, the steps and each text that the task rests on keep this share of the room. */
const RESERVED_SHARE = 1 / 8
/**
 * Beside a summary, which tells of the work too, steps get no more than this even where there is room. It holds about
 * fifteen calls of full length, and a few remarks.
 */
const USUAL_STEP_BYTES = 2200

/**
 * The most that the record may take.
 * @param freeTokens - what a compaction leaves below the point where the next one starts. The record takes half of it
 *   at most, or the next step would compact again.
 */
export function recordTokens(windowTokens: number, freeTokens: number = Infinity): number {
  const affordable = Math.max(freeTokens / 2, windowTokens / 16)
  return Math.min(MAX_TOKENS, windowTokens / 8, affordable)
}

export function recordBudget(windowTokens: number, freeTokens?: number): number {
  return bytesWithin(recordTokens(windowTokens, freeTokens))
}

export interface Room {
  bytes: number
  chars?: number
  stepBytes?: number
  /** The model has the `recall_history` tool. */
  recall?: boolean | undefined
  /** For a reader other than the session's own model. */
  frame?: typeof writeFrame
}

/** The most steps of each tool that stay within `bytes`. So the most frequent tool's give way first. */
function stepsWithin(draft: Draft, all: Allowance, bytes: number): number {
  const steps: Draft = { items: draft.items.filter(({ kind }) => kind === 'step'), lists: [] }
  const fits = (stepsOfEachTool: number): boolean =>
    Buffer.byteLength(render(steps, { ...all, stepsOfEachTool }).join('\n')) <= bytes
  return largestFitting(0, steps.items.length, fits) ?? 0
}

/** Undefined if there is nothing to record, or no room for any of it. */
export function writeRecord(facts: Facts, room: Room): string | undefined {
  const { bytes, chars = bytes, stepBytes = USUAL_STEP_BYTES, recall = false, frame = writeFrame } = room
  const draft = draftOf(facts, recall)
  if (draft.items.length + draft.lists.length === 0 && !recall) return undefined
  const write = (allowance: Allowance): string => frame(render(draft, allowance), recall)
  const fits = (allowance: Allowance): boolean => {
    const record = write(allowance)
    return record.length <= chars && Buffer.byteLength(record) <= bytes
  }

  const count = draft.items.length
  const most = Math.min(bytes, chars, Number.MAX_SAFE_INTEGER)
  const reserved = Math.floor(most * RESERVED_SHARE)
  const allowance: Allowance = {
    olderReplies: count,
    repliesChosenFrom: count,
    otherRequests: count,
    stepsOfEachTool: count,
    chars: Math.floor(most),
    keyChars: reserved,
    messages: count,
    lists: draft.lists.length,
  }
  allowance.stepsOfEachTool = stepsWithin(draft, allowance, stepBytes)
  if (fits(allowance)) return write(allowance)

  // Each part gives way as little as it can and down to its least, before the next does.
  const order: [keyof Allowance, least: number][] = [
    ['olderReplies', 0],
    ['otherRequests', 0],
    ['stepsOfEachTool', stepsWithin(draft, allowance, Math.min(stepBytes, reserved))],
    ['repliesChosenFrom', 0],
    ['chars', MIN_KEPT_CHARS],
    ['messages', 0],
    ['stepsOfEachTool', 0],
    ['keyChars', 0],
    ['lists', 0],
  ]
  for (const [name, least] of order) {
    const best = largestFitting(least, allowance[name], (tried) => fits({ ...allowance, [name]: tried }))
    allowance[name] = best ?? least
    if (best !== undefined) return write(allowance)
  }
  return undefined
}
