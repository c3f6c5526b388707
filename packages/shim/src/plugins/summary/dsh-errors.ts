/** Why a compaction failed, where the error in the log is not the shim's own. */
import { type Explanation, OTHER_MODEL } from './causes.ts'

/** The causes that only dsh's errors have. */
export const DSH_CAUSES: Record<string, Explanation> = {
  'no-text': { reason: 'the model called a tool, only reasoned or wrote nothing', fix: OTHER_MODEL },
  'history-changed': { reason: 'the history changed while it was being summarized', fix: 'run /compact again' },
  cancelled: { reason: 'the request was cancelled', fix: 'run /compact again' },
}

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

export function causeInDshError(error: string): string | undefined {
  return DSH_ERRORS.find(([pattern]) => pattern.test(error))?.[1]
}
