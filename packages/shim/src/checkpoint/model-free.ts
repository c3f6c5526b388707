/**
 * The last resort: the last good summary, and a record with the steps since. It is built from the history each time
 * and never from its predecessor, so it does not grow.
 */
import type { Block } from '../session/types.ts'
import { cutMiddle, largestFitting } from '../text/fit.ts'
import { quote } from '../text/quote.ts'
import { bytesWithin, charsWithin } from '../text/tokens.ts'
import { GAP, type Material, MIN_RECORD_CHARS } from './assemble.ts'
import { writeRecord } from './budget.ts'
import { factsOf } from './facts.ts'
import { MODEL_FREE_OPENING, SUMMARY_LABEL } from './parts.ts'
import { lastGoodSummary } from './verdict.ts'

/** With the record, the checkpoint then leaves most of the window to the task. */
const SUMMARY_WINDOW_SHARE = 1 / 8
const STEPS_WINDOW_SHARE = 1 / 32

/** With `record: false` the steps stand alone. */
function recordFor(material: Material, stepsFrom: number, chars: number): string | undefined {
  const facts = factsOf(material.history, { ...material.factOptions, stepsFrom })
  const stepBytes = bytesWithin(material.windowTokens * STEPS_WINDOW_SHARE)
  const room = { bytes: material.recordBytes + stepBytes, stepBytes, chars, recall: material.recall }
  if (material.facts !== undefined) return writeRecord(facts, room)
  const items = facts.items.filter(({ kind }) => kind === 'step')
  const lasting = { todos: [], ownGoal: [], skills: [], files: [] }
  return writeRecord({ ...facts, items, lasting }, { ...room, frame: (body) => body.join('\n') })
}

/**
 * Undefined if the history that dsh wants replaced is too short for even this.
 * @param why - what kept the model from writing a summary.
 */
export function modelFreeCheckpoint(material: Material, why: string): Block[] | undefined {
  const opening = `${MODEL_FREE_OPENING}, because ${why}. The results of the earlier steps were not kept.`
  const room = material.roomChars - opening.length - GAP.length
  const { text: summary = '', index = -1 } = lastGoodSummary(material.history) ?? {}
  const summaryChars = Math.min(summary.length, charsWithin(material.windowTokens * SUMMARY_WINDOW_SHARE, [summary]))
  const recordChars = Math.min(room, Math.max(room - summaryChars, room / 2, MIN_RECORD_CHARS))
  const record = recordFor(material, index + 1, recordChars)
  if (room < 0 || (record === undefined && material.facts?.items.length)) return undefined

  const quoted = (chars: number): string => `\n${quote({ label: SUMMARY_LABEL, text: cutMiddle(summary, chars) })}`
  const keptChars = largestFitting(1, summaryChars, (chars) => quoted(chars).length <= room - (record?.length ?? 0))
  const head: Block = { type: 'text', text: keptChars === undefined ? opening : opening + quoted(keptChars) }
  return record ? [head, { type: 'text', text: GAP + record }] : [head]
}
