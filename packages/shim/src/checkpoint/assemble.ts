/** Puts a checkpoint together, within the room that dsh allows. */
import type { Job } from '../compaction/job.ts'
import { textOf } from '../dsh/shapes.ts'
import type { Block } from '../dsh/types.ts'
import { CHARS_PER_TOKEN } from '../fit.ts'
import { writeModelFree } from './model-free.ts'
import { splitCheckpoint } from './parts.ts'
import { readRecord, recordBudget, writeRecord } from './record.ts'

const GAP = '\n\n'
/** A record is not trimmed below this for a summary's sake: a shorter summary is asked for instead. */
const MIN_RECORD_CHARS = 700
const MODEL_FREE_WINDOW_SHARE = 1 / 8

function recordWithin(job: Job, maxChars: number): Block[] {
  const record = job.facts && writeRecord(job.facts, recordBudget(job.windowTokens), maxChars - GAP.length)
  return record === undefined ? [] : [{ type: 'text', text: GAP + record }]
}

/** A model may hand the earlier record back with its summary. That part is ours, and is written anew. */
export function withoutEchoedRecord(content: readonly Block[], job: Job): readonly Block[] {
  const text = textOf(content)
  if (job.facts === undefined || !text.includes('<session-record>')) return content
  const earlier = splitCheckpoint(job.history.findLast(({ kind }) => kind === 'checkpoint')?.text ?? '').record
  const { before } = readRecord(text)
  const own = earlier === undefined ? before : before.replaceAll(earlier, '')
  return own === text ? content : [...content.filter(({ type }) => type !== 'text'), { type: 'text', text: own }]
}

/** The most characters that `summary` may have, if the user's words are to stand beside it. */
export function roomForSummary(job: Job, summary: string): number {
  const holdsAllWords = job.facts?.words.every((words) => summary.includes(words)) ?? true
  return job.roomChars - (holdsAllWords ? 0 : Math.min(MIN_RECORD_CHARS, textOf(recordWithin(job, Infinity)).length))
}

export function withRecord(summary: readonly Block[], job: Job): Block[] {
  return [...summary, ...recordWithin(job, job.roomChars - textOf(summary).length)]
}

/** Undefined if the history that dsh wants replaced is too short for even this. */
export function modelFreeCheckpoint(job: Job, why: string): Block[] | undefined {
  const record = recordWithin(job, Math.max(job.roomChars / 2, MIN_RECORD_CHARS))
  const budget = job.windowTokens * MODEL_FREE_WINDOW_SHARE * CHARS_PER_TOKEN
  const text = writeModelFree(
    job.history,
    why,
    job.windowTokens,
    Math.min(budget, job.roomChars - textOf(record).length),
  )
  return text === undefined ? undefined : [{ type: 'text', text }, ...record]
}
