/** Works out what the model no longer sees of a session, and what can be given back. */
import { recordBudget, writeRecord } from '../../checkpoint/budget.ts'
import { type Coverage, coverageOf } from '../../checkpoint/coverage.ts'
import { type FactOptions, factsOf } from '../../checkpoint/facts.ts'
import { isRestore, RESTORE_OPENING, SUMMARY_LABEL } from '../../checkpoint/parts.ts'
import { readRecord } from '../../checkpoint/record.ts'
import { junkAmong, lastGoodSummary } from '../../checkpoint/verdict.ts'
import type { Entry } from '../../session/entry.ts'
import { counted } from '../../text/counted.ts'
import { cutMiddle } from '../../text/fit.ts'
import { quote } from '../../text/quote.ts'

const GUIDE = 'It is given back here, and is older than every message after the checkpoint.'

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
  restore?: Restore
}

const uncut = ({ whole, masked }: Coverage): number => whole + masked.length

function describe(sent: Coverage | undefined, files: number, hasSummary: boolean): string {
  const parts: string[] = []
  const messages = sent === undefined ? 0 : uncut(sent) + sent.cuts.length
  if (messages > 0) parts.push(`${messages} of your messages`)
  if (files > 0) parts.push(counted(files, "changed file's name", "changed files' names"))
  if (hasSummary) parts.push('the last good summary')
  return new Intl.ListFormat('en-GB').format(parts)
}

/**
 * A restore is a whole new record, so that it keeps the messages in order, and the last good summary within as much
 * room again.
 * @param hidden - what the visible checkpoints replaced, and those checkpoints.
 */
export function lossesOf(
  hidden: readonly Entry[],
  visible: readonly Entry[],
  { windowTokens, recall, ...locations }: FactOptions & { windowTokens: number; recall?: boolean },
): Losses | undefined {
  const checkpoint = visible.findLast(({ kind }) => kind === 'checkpoint')
  if (checkpoint === undefined) return undefined
  const isLater = ({ seq = 0 }: Entry): boolean => seq > (checkpoint.seq ?? 0)
  // A goal that was set or reworded after the checkpoint is not lost by it.
  const newGoal = hidden.findIndex((entry) => /create|edit/.test(entry.goal?.operation ?? '') && isLater(entry))
  const history = newGoal < 0 ? hidden : hidden.slice(0, newGoal)
  const restores = visible.filter(isRestore)
  const junk = junkAmong([...history, ...restores]).find(({ wasRestored }) => !wasRestored)
  const summary = junk && lastGoodSummary(history.slice(0, history.indexOf(junk.checkpoint.entry)))
  // Junk has lost all the work since the last good summary.
  const facts = factsOf(history, { ...locations, stepsFrom: junk ? (summary?.index ?? 0) : Infinity })
  const seen = coverageOf([checkpoint.text, ...restores.map(({ text }) => text)], facts)
  if (restores.some(isLater)) return { seen }

  const bytes = recordBudget(windowTokens)
  const record = writeRecord(facts, { bytes, recall }) ?? ''
  const sent = coverageOf([record], facts)
  const hasRecord = readRecord(checkpoint.text).record !== undefined
  const files = facts.lasting.files.filter(
    (path) => !hasRecord && !checkpoint.text.includes(path) && record.includes(path),
  )
  const addsRecord = files.length > 0 || sent.gone < seen.gone || sent.whole > seen.whole || uncut(sent) > uncut(seen)
  if (!addsRecord && summary === undefined) return { seen }

  const parts = [`${RESTORE_OPENING} ${GUIDE}`]
  if (summary) parts.push(quote({ label: SUMMARY_LABEL, text: cutMiddle(summary.text, bytes) }))
  if (addsRecord) parts.push(record)
  const restore = {
    text: parts.join('\n'),
    what: describe(addsRecord ? sent : undefined, files.length, summary !== undefined),
    sent: addsRecord ? sent : seen,
    settles: summary !== undefined || !hasRecord,
  }
  return { seen, restore }
}
