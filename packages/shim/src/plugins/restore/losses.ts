/** Works out what the model no longer sees of a session, and what can be given back. */
import { recordBudget, writeRecord } from '../../checkpoint/budget.ts'
import { type Coverage, coverageOf } from '../../checkpoint/coverage.ts'
import { factsOf } from '../../checkpoint/facts.ts'
import { isRestore, RESTORE_OPENING, SUMMARY_LABEL } from '../../checkpoint/parts.ts'
import { PREFACE, readRecord } from '../../checkpoint/record.ts'
import { checkpointKind, lastGoodSummary } from '../../checkpoint/verdict.ts'
import type { PathOf } from '../../session/decisions.ts'
import type { Entry } from '../../session/entry.ts'
import { counted } from '../../text/counted.ts'
import { cutMiddle } from '../../text/fit.ts'
import { quote } from '../../text/quote.ts'

const GUIDE =
  'It is given back here, and is older than every message after the checkpoint. Read files again before you rely on them.'

export interface Restore {
  /** For the model. */
  text: string
  /** For the user, as in "2 of your messages and the last good summary". */
  what: string
  sent: Coverage
  /** No later compaction would undo it. One that only makes up for a lack of room lasts until the next. */
  settles: boolean
}

export interface Losses {
  /** What the model sees now of the decisions that compaction has hidden. */
  seen: Coverage
  /** Absent if nothing more can be given back. */
  restore?: Restore
}

const uncut = ({ whole, masked }: Coverage): number => whole + masked

/** The summary that junk replaced, unless a restore has given it back. */
function summaryBeforeJunk(history: readonly Entry[]): string | undefined {
  const since = history.findLastIndex(isRestore)
  const junk = history.findLastIndex((entry, index) => index > since && checkpointKind(entry) === 'junk')
  return junk < 0 ? undefined : lastGoodSummary(history.slice(0, junk))?.text
}

/**
 * A restore is a whole new record, so that it keeps the decisions in order, and the last good summary within as much
 * room again.
 * @param hidden - what the visible checkpoints replaced, and those checkpoints.
 */
export function lossesOf(
  hidden: readonly Entry[],
  visible: readonly Entry[],
  { windowTokens, recall, pathOf }: { windowTokens: number; recall?: boolean; pathOf?: PathOf },
): Losses | undefined {
  const checkpoint = visible.findLast(({ kind }) => kind === 'checkpoint')
  if (checkpoint === undefined) return undefined
  const isLater = ({ seq = 0 }: Entry): boolean => seq > (checkpoint.seq ?? 0)
  // A goal that was set after the checkpoint is not lost by it.
  const newGoal = hidden.findIndex((entry) => entry.goal?.operation === 'create' && isLater(entry))
  const facts = factsOf(newGoal < 0 ? hidden : hidden.slice(0, newGoal), pathOf)
  const restored = visible.findLast((entry) => isRestore(entry) && isLater(entry))
  const seen = coverageOf((restored && readRecord(restored.text).record) ?? checkpoint.text, facts)
  if (restored) return { seen }

  const bytes = recordBudget(windowTokens)
  const record = writeRecord(facts, { bytes, recall })
  const sent = coverageOf(record ?? '', facts)
  const hasRecord = checkpoint.text.includes(PREFACE)
  const files = hasRecord
    ? []
    : facts.state.files.filter((path) => !checkpoint.text.includes(path) && record?.includes(path))
  const addsDecisions = sent.gone < seen.gone || sent.whole > seen.whole || uncut(sent) > uncut(seen)
  const summary = summaryBeforeJunk([...hidden, ...visible.filter(isRestore)])
  if (!addsDecisions && files.length === 0 && !summary) return { seen }

  const withRecord = addsDecisions || files.length > 0
  const what = [
    withRecord && uncut(sent) + sent.cut > 0 && `${uncut(sent) + sent.cut} of your messages`,
    files.length > 0 && counted(files.length, "changed file's name", "changed files' names"),
    summary && 'the last good summary',
  ]
  const text = [
    `${RESTORE_OPENING} ${GUIDE}`,
    summary && quote({ label: SUMMARY_LABEL, text: cutMiddle(summary, bytes) }),
    withRecord && record,
  ]
  return {
    seen,
    restore: {
      text: text.filter(Boolean).join('\n'),
      what: new Intl.ListFormat('en-GB').format(what.filter((part) => typeof part === 'string')),
      sent: withRecord ? sent : seen,
      settles: summary !== undefined || !hasRecord,
    },
  }
}
