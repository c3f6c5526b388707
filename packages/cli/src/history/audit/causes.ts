/** Why a compaction gave no summary, as far as the log says. */
import { causesInError } from 'dsh-tool-choice'
import { CAUSES } from '../../../../shim/src/internal.ts'

/** The shim's own causes, and those that only a log shows. */
const MEANINGS: ReadonlyMap<string, string> = new Map([
  ...Object.entries(CAUSES).map(([cause, { reason }]) => [cause, reason] as const),
  ['no-text', 'the model called a tool, only reasoned or wrote nothing'],
  ['history-changed', 'the history changed while it was being summarized'],
  ['cancelled', 'the request was cancelled'],
  ['paused', 'the shim sent nothing, after repeated failures'],
  ['other', 'another error, such as a provider or network failure'],
  ['unknown', 'the log holds no outcome: dsh is still running, it was stopped, or the log is damaged'],
])

/** The log keeps an error's message but not its code. These are dsh's and its adapters'; the first match counts. */
const DSH_ERRORS: readonly (readonly [RegExp, string])[] = [
  [/^summarization answered with a tool call/, 'tool-call'],
  [/^summarization answered with tool-call markup/, 'markup'],
  [/^summarization answered without the checkpoint sections/, 'not-checkpoint'],
  // Stored logs hold this one, from the patches of release 0.2.0.
  [/^summarization produced no text summary content, only reasoning/, 'reasoning-only'],
  [/^summarization produced no text summary content/, 'no-text'],
  [/^summarization truncated at the token cap/, 'truncated'],
  [/^summary is not smaller/, 'not-smaller'],
  [/^compaction: .{0,30}(?:changed|rewritten|no longer a valid)/, 'history-changed'],
  [/returned a completed response with no content/, 'empty'],
  [/context[\s_-](?:length|window|size|overflow)|(?:prompt|input) is too long/i, 'overflow'],
  [
    /(?:^|\(|HTTP |status(?: code)?:? )413\b(?![,.]\d| tokens)|(?:payload|entity|body|request)[ _]too[ _]large/i,
    'overflow',
  ],
  // A timeout also ends in an abort, which then stands later in the message or names the timeout.
  [
    /^(?:[\w-]+ ){0,2}(?:request|stream|operation|compaction) (?:was )?(?:aborted|cancelled)(?! due to time)/i,
    'cancelled',
  ],
]

/** A later shim may log causes that are not listed here. */
export function meaningOf(cause: string): string {
  return MEANINGS.get(cause) ?? `the shim reported "${cause}"`
}

/** The cause that ended the compaction, and each attempt's if the error is the shim's. */
export function explainError(error: string): { cause: string; attempts: string[] } {
  const attempts: string[] = causesInError(error)
  const cause = attempts.at(-1) ?? DSH_ERRORS.find(([pattern]) => pattern.test(error))?.[1] ?? 'other'
  return { cause, attempts }
}
