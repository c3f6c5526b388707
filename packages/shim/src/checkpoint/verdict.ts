/** The one rule for what a stored checkpoint is. The shim and `audit` both go by it. */
import { judge, type ReplyCause } from '../judge/index.ts'
import type { Entry, Saved } from '../session/entry.ts'
import { readQuotations } from '../text/quote.ts'
import { type Checkpoint, type Junk, junkIn } from './junk.ts'
import { isRestore, splitCheckpoint, SUMMARY_LABEL } from './parts.ts'
import { isTurn } from './stored-prose.ts'

export type CheckpointVerdict = { hasRecord: boolean } & (
  { kind: 'summary' | 'model-free' } | { kind: 'junk'; cause: ReplyCause; excerpt: string }
)

type Stored = Pick<Saved, 'text' | 'calledTool' | 'byDshEngine'>

const verdicts = new WeakMap<Stored, CheckpointVerdict>()

/**
 * Judges what the model wrote, without the record. The log does not hold the instruction, which any plugin may have
 * replaced. So text that lacks dsh's form is junk only if it would answer no instruction, or is a turn in the
 * conversation.
 */
function judgeStored(saved: Stored): CheckpointVerdict {
  const { summary, record, modelFree } = splitCheckpoint(saved.text)
  const hasRecord = record !== undefined
  if (modelFree) return { kind: 'model-free', hasRecord }
  const reply = { content: [{ type: 'text', text: summary }] }
  let result = judge(reply)
  const wasUnjudged = saved.calledTool || (saved.byDshEngine && !hasRecord)
  if (!result.ok && !(wasUnjudged && isTurn(summary, saved.calledTool))) result = judge(reply, { kind: 'free-form' })
  if (result.ok) return { kind: 'summary', hasRecord }
  return { kind: 'junk', hasRecord, cause: saved.calledTool ? 'tool-call' : result.cause, excerpt: result.excerpt }
}

/** Each checkpoint is judged once, however many compactions follow it. */
export function verdictOn(saved: Stored): CheckpointVerdict {
  const verdict = verdicts.get(saved) ?? judgeStored(saved)
  verdicts.set(saved, verdict)
  return verdict
}

/** Stored logs may hold a copy of a checkpoint with its credentials masked. No model was asked, so it is no compaction. */
export function isMaskedCopy(saved: Saved | undefined): boolean {
  return (
    saved !== undefined && saved.replacedMessages === 1 && saved.usage === undefined && saved.text.includes('[masked]')
  )
}

export function verdictOnEntry({ text, compaction }: Entry): CheckpointVerdict {
  return verdictOn(compaction?.saved ?? { text, calledTool: false, byDshEngine: true })
}

export function junkAmong(entries: readonly Entry[]): Junk<Checkpoint & { entry: Entry }>[] {
  const written = entries.filter((entry) => entry.kind === 'checkpoint' || isRestore(entry))
  const log = written
    .toSorted((a, b) => (a.seq ?? 0) - (b.seq ?? 0))
    .map((entry) => {
      if (isRestore(entry)) return 'restore'
      const { kind, hasRecord } = verdictOnEntry(entry)
      return { entry, isJunk: kind === 'junk', hasRecord, replaces: entry.replaces }
    })
  return junkIn(log)
}

/** The newest summary that a model wrote, and its place in `history`. One that was made from junk does not count. */
export function lastGoodSummary(history: readonly Entry[]): { text: string; index: number } | undefined {
  const madeFromJunk = new Set(junkAmong(history).flatMap(({ later }) => later.map(({ entry }) => entry)))
  const good = history.findLast(
    (entry) => entry.kind === 'checkpoint' && verdictOnEntry(entry).kind === 'summary' && !madeFromJunk.has(entry),
  )
  if (good) return { text: splitCheckpoint(good.text).summary, index: history.indexOf(good) }
  // Where only the request can be read, a model-free checkpoint is all that is left of that summary.
  const carrier = history.findLastIndex(({ kind }) => kind === 'checkpoint')
  const { summary, modelFree } = splitCheckpoint(history[carrier]?.text ?? '')
  const carried = readQuotations(modelFree ? summary.split('\n') : []).quotations[0]
  return carried?.label === SUMMARY_LABEL ? { text: carried.text, index: carrier } : undefined
}
