/** The verdict on one compaction, from its own events. */
import { judge, splitCheckpoint } from 'dsh-tool-choice'
import { textIn } from '../log/events.ts'
import { asFields, asList, asText, type Fields } from '../log/fields.ts'
import type { LogRecord } from '../log/records.ts'
import { explainError } from './causes.ts'

export const VERDICTS = ['ok', 'model-free', 'junk', 'failed', 'unfinished'] as const
export type Verdict = (typeof VERDICTS)[number]

export interface CompactionEvents {
  summary?: LogRecord
  checkpoint?: LogRecord
  end?: LogRecord
}

export interface Finding {
  verdict: Verdict
  cause: string | null
  /** The cause of each of the shim's attempts, when all of them failed. */
  attempts: string[]
  /** The error, or the start of the junk. */
  detail: string | null
  /** The checkpoint ends with the shim's record of the user's words. */
  hasRecord: boolean
}

const MAX_ERROR_LENGTH = 2000

/** The log does not name the engine. dsh's own marks its call, and wraps its checkpoint in this tag. */
function isFromDshEngine(summary: Fields, checkpoint: LogRecord | undefined): boolean {
  if (summary.summary !== undefined && summary.llmStreamCall !== true) return false
  return !checkpoint || textIn(checkpoint.data.content).includes('<compacted-summary>')
}

/** Judges what the model wrote, without the record. A call beside it matters only when that text is no summary. */
function judgeCheckpoint(summary: Fields, checkpoint: LogRecord | undefined): Finding {
  // The summary event holds the text twice, so it is the first to be too large to read.
  const { summary: text, record, modelFree } = splitCheckpoint(textIn(summary.summary ?? checkpoint?.data.content))
  const sound = { cause: null, attempts: [], detail: null, hasRecord: record !== undefined }
  if (modelFree) return { verdict: 'model-free', ...sound }
  const reply = { content: [{ type: 'text', text }] }
  const calledTool = asList(summary.rawOutput).some((block) => asFields(block).type === 'tool-call')
  // A record means that the shim has judged the form already, by an instruction that the log does not hold.
  const needsSections = record === undefined && (calledTool || isFromDshEngine(summary, checkpoint))
  let result = judge(reply)
  if (!result.ok && !needsSections) result = judge(reply, { kind: 'free-form' })
  if (result.ok) return { verdict: 'ok', ...sound }
  return { verdict: 'junk', ...sound, cause: calledTool ? 'tool-call' : result.cause, detail: result.excerpt }
}

export function findVerdict({ summary, checkpoint, end }: CompactionEvents): Finding {
  const error = asText(end?.data.error)
  if (checkpoint || (summary && end && error === undefined)) {
    const finding = judgeCheckpoint(summary?.data ?? {}, checkpoint)
    if (end || finding.verdict === 'junk') return finding
  }
  if (error === undefined)
    return { verdict: 'unfinished', cause: 'unknown', attempts: [], detail: null, hasRecord: false }
  return { verdict: 'failed', ...explainError(error), detail: error.slice(0, MAX_ERROR_LENGTH), hasRecord: false }
}
