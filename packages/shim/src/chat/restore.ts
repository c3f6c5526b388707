/** Works out what a session's checkpoints have lost, to give it back to the model. */
import { factsOf } from '../checkpoint/facts.ts'
import { SUMMARY_LABEL } from '../checkpoint/parts.ts'
import { recordBudget, writeRecord } from '../checkpoint/record.ts'
import { checkpointKind, lastGoodSummary } from '../checkpoint/verdict.ts'
import type { Entry } from '../conversation/entry.ts'
import { counted } from '../text/counted.ts'
import { cutMiddle } from '../text/fit.ts'
import { quote } from '../text/quote.ts'

const OPENING =
  'Compaction lost part of this conversation. It is given back here as history; read files again before you rely on them.'

export interface Restoration {
  /** For the model. */
  text: string
  /** For the user, as in "2 of your messages". */
  what: string
}

/** A summary that was written from junk has lost what the junk lost, so it is the one before the junk that counts. */
function summaryBeforeJunk(hidden: readonly Entry[]): string | undefined {
  const restored = hidden.findLastIndex(({ kind, text }) => kind === 'context' && text.startsWith(OPENING))
  const junk = hidden.findLastIndex((entry) => checkpointKind(entry) === 'junk')
  return junk > restored ? lastGoodSummary(hidden.slice(0, junk))?.text : undefined
}

/**
 * The user's words, the files changed and the last good summary, as far as the model no longer sees them: the first
 * two within the record's budget, and the summary within as much again.
 * @param hidden - what the visible checkpoints replaced, and those checkpoints.
 */
export function restoration(
  hidden: readonly Entry[],
  visible: readonly Entry[],
  windowTokens: number,
): Restoration | undefined {
  const seen = visible.flatMap(({ kind, text }) => (kind === 'checkpoint' || kind === 'context' ? text : [])).join('\n')
  const facts = factsOf(hidden)
  const budget = recordBudget(windowTokens)
  // A long message that a record shows cut would only be cut again.
  const words = facts.words.filter((text) => !seen.includes(text.length > budget / 4 ? text.slice(0, 100) : text))
  const files = facts.files.filter((path) => !seen.includes(path))
  const summary = summaryBeforeJunk(hidden)
  const parts = [
    summary && !seen.includes(summary) && quote({ label: SUMMARY_LABEL, text: cutMiddle(summary, budget) }),
    writeRecord({ words, files }, budget),
  ]
  if (!parts.some(Boolean)) return undefined
  const what = [
    words.length > 0 && `${words.length} of your messages`,
    files.length > 0 && `the name of ${counted(files.length, 'changed file')}`,
    parts[0] && 'the last good summary',
  ]
  return {
    text: [OPENING, ...parts].filter(Boolean).join('\n'),
    what: new Intl.ListFormat('en-GB').format(what.filter((part) => typeof part === 'string')),
  }
}
