/** The verdict on one compaction, from its events. */
import { judge } from 'dsh-tool-choice'
import { asFields, asList, asText, type Fields } from '../log/fields.ts'
import type { LogRecord } from '../log/records.ts'
import { type AuditCause, explainError } from './causes.ts'

export type Verdict = 'ok' | 'failed' | 'junk' | 'unfinished'

export interface CompactionEvents {
  summary?: LogRecord
  checkpoint?: LogRecord
  end?: LogRecord
}

export interface Finding {
  verdict: Verdict
  cause: AuditCause | null
  /** The cause of each of the shim's attempts, when all of them failed. */
  attempts: AuditCause[]
  /** The error, or the start of the junk. */
  detail: string | null
}

const MAX_ERROR_LENGTH = 2000

function textBlocks(content: unknown): { type: 'text'; text: string }[] {
  return asList(content).flatMap((block) => {
    const { type, text } = asFields(block)
    return type === 'text' && typeof text === 'string' ? [{ type, text }] : []
  })
}

/** The log does not name the engine. dsh's own marks its call, and wraps its checkpoint in this tag. */
function isFromDshEngine(summary: Fields, checkpoint: LogRecord | undefined): boolean {
  if (summary.llmStreamCall !== true) return false
  return !checkpoint || textBlocks(checkpoint.data.content).some(({ text }) => text.includes('<compacted-summary>'))
}

/** Judges the text that was committed. A call beside it matters only when that text is no checkpoint. */
function findJunk(summary: Fields, checkpoint: LogRecord | undefined): Finding | undefined {
  const reply = { content: textBlocks(summary.summary) }
  const calledTool = asList(summary.rawOutput).some((block) => asFields(block).type === 'tool-call')
  const result = calledTool || isFromDshEngine(summary, checkpoint) ? judge(reply) : judge(reply, { kind: 'free-form' })
  if (result.ok) return undefined
  return { verdict: 'junk', cause: calledTool ? 'tool-call' : result.cause, attempts: [], detail: result.excerpt }
}

export function findVerdict({ summary, checkpoint, end }: CompactionEvents): Finding {
  const error = asText(end?.data.error)
  if (summary && (checkpoint || (end && error === undefined))) {
    const junk = findJunk(summary.data, checkpoint)
    if (junk) return junk
    if (end) return { verdict: 'ok', cause: null, attempts: [], detail: null }
  }
  if (error === undefined) return { verdict: 'unfinished', cause: 'unknown', attempts: [], detail: null }
  return { verdict: 'failed', ...explainError(error), detail: error.slice(0, MAX_ERROR_LENGTH) }
}
