/** Puts a checkpoint together, within the room that dsh allows. */
import type { Entry } from '../session/entry.ts'
import { textOf } from '../session/messages.ts'
import type { Block } from '../session/types.ts'
import { writeRecord } from './budget.ts'
import type { FactOptions, Facts } from './facts.ts'
import { isRequest } from './items.ts'
import { splitCheckpoint } from './parts.ts'
import { readRecord, RECALL_LINE } from './record.ts'

/** What a checkpoint is made from, beside the summary. */
export interface Material {
  /** All that the checkpoint will stand for, with each earlier checkpoint behind what it replaced. */
  history: Entry[]
  /** For the record. Absent when there is to be none. */
  facts: Facts | undefined
  factOptions: FactOptions
  recordBytes: number
  /** The model has the `recall_history` tool. */
  recall?: boolean
  /** dsh rejects a longer checkpoint. */
  roomChars: number
  windowTokens: number
  /** The history holds more than an earlier checkpoint. */
  hasNews: boolean
}

export const GAP = '\n\n'
/** A record is not trimmed below this for a summary's sake: a shorter summary is asked for instead. */
export const MIN_RECORD_CHARS = 700

/** Without a record, the line about recall stands alone. */
function recordWithin({ facts, recordBytes, recall }: Material, maxChars: number): Block[] {
  const chars = maxChars - GAP.length
  const record = facts && writeRecord(facts, { bytes: recordBytes, chars, recall })
  const text = record ?? (recall && RECALL_LINE.length <= chars ? RECALL_LINE : undefined)
  return text === undefined ? [] : [{ type: 'text', text: GAP + text }]
}

/** A model may hand the earlier record back with its summary. That part is ours, and is written anew. */
export function withoutEchoedRecord(content: readonly Block[], material: Material): readonly Block[] {
  const text = textOf(content)
  if (material.facts === undefined || !text.includes('<session-record>')) return content
  const earlier = splitCheckpoint(material.history.findLast(({ kind }) => kind === 'checkpoint')?.text ?? '').record
  const { before } = readRecord(text)
  const own = earlier === undefined ? before : before.replaceAll(earlier, '')
  return own === text ? content : [...content.filter(({ type }) => type !== 'text'), { type: 'text', text: own }]
}

/** The most characters that `summary` may have, if the user's words are to stand beside it. */
export function roomForSummary(material: Material, summary: string): number {
  const recordChars = textOf(recordWithin(material, Infinity)).length
  // dsh may ask for an earlier checkpoint alone to be summarized, step after step. That must not wear the record down.
  if (!material.hasNews) return material.roomChars - recordChars
  const holdsAllWords =
    material.facts?.items.filter(isRequest).every(({ text }) => text && summary.includes(text)) ?? true
  return holdsAllWords ? material.roomChars : material.roomChars - Math.min(MIN_RECORD_CHARS, recordChars)
}

export function fitsBesideRecord(summary: readonly Block[], material: Material): boolean {
  const text = textOf(summary)
  return text.length <= roomForSummary(material, text)
}

export function withRecord(summary: readonly Block[], material: Material): Block[] {
  return [...summary, ...recordWithin(material, material.roomChars - textOf(summary).length)]
}
