/** Why a compaction gave no summary, as far as the log says. */
import { causesInError } from 'dsh-tool-choice'

export const CAUSE_MEANINGS = {
  'tool-call': 'the model called a tool',
  markup: 'the model wrote a tool call as text',
  'reasoning-only': 'the model only reasoned',
  'no-text': "a tool call, reasoning only or blank text: dsh's log cannot tell them apart",
  empty: 'the reply was empty',
  truncated: 'the reply was cut at the output cap',
  'not-checkpoint': 'the reply was text, but no summary',
  refused: 'the provider refused the request',
  overflow: 'the request did not fit the context window',
  paused: 'the shim sent nothing, after repeated failures',
  'not-smaller': 'the summary was no shorter than the history',
  'history-changed': 'the history changed while it was being summarized',
  cancelled: 'the request was cancelled',
  other: 'another error, such as a provider or network failure',
  unknown: 'the log holds no outcome: dsh is still running, it was stopped, or the log is damaged',
} as const

export type AuditCause = keyof typeof CAUSE_MEANINGS

/** The log keeps an error's message but not its code. These are stock and patched dsh's; the first match counts. */
const DSH_ERRORS: readonly (readonly [RegExp, AuditCause])[] = [
  [/^summarization answered with a tool call/, 'tool-call'],
  [/^summarization answered with tool-call markup/, 'markup'],
  [/^summarization produced no text summary content, only reasoning/, 'reasoning-only'],
  [/^summarization produced no text summary content/, 'no-text'],
  [/^summarization truncated at the token cap/, 'truncated'],
  [/^summary is not smaller/, 'not-smaller'],
  [/^compaction: .{0,30}(?:changed|rewritten|no longer a valid)/, 'history-changed'],
  [/returned a completed response with no content/, 'empty'],
  [/context[\s_-](?:length|window|size|overflow)|(?:prompt|input) is too long/i, 'overflow'],
  [/aborted by caller|^compaction was cancelled|^(?:this operation|request) was aborted/i, 'cancelled'],
]

/** The cause that ended the compaction, and each attempt's if the error is the shim's. */
export function explainError(error: string): { cause: AuditCause; attempts: AuditCause[] } {
  const attempts = causesInError(error)
  const cause = attempts.at(-1) ?? DSH_ERRORS.find(([pattern]) => pattern.test(error))?.[1] ?? 'other'
  return { cause, attempts }
}
