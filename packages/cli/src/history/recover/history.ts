/** Streams the records that make up the history behind a checkpoint, or a session's. */
import { checkpointOf, isRestore } from '../log/events.ts'
import { GAP, type LogRecord, type ReadObserver, readRecords } from '../log/records.ts'
import { Replacements } from '../log/spans.ts'
import type { Target } from './locate.ts'

export interface HistoryEntry {
  record: LogRecord
  /** It replaced earlier messages, instead of following them. */
  isReplacement: boolean
}

const MESSAGE_TYPES = new Set(['user/message', 'developer/message', 'assistant/message', 'tool/result'])

/** A call that a `run_code` program made. It is in the log only, not in a message. Format 3 renamed it. */
export function isProgramCall({ type }: LogRecord): boolean {
  return type === 'tool/ptc-dispatch' || type === 'tool/code-dispatch'
}

/**
 * The original messages in order, with `GAP` where some may be unreadable. An earlier checkpoint, a pruned result
 * or what `/compaction restore` gave back says less than the originals, so it is included only if a gap is among them.
 */
export async function* readHistory(target: Target, observer: ReadObserver): AsyncGenerator<HistoryEntry> {
  const { first, last } = target.span
  const replacements = new Replacements()
  let previousSeq = -1
  let isAfterGap = false
  /** The `seq`s from the first gap to the last. */
  const lost = { first: Infinity, last: -Infinity }

  for await (const record of readRecords(target.log.file, observer)) {
    isAfterGap ||= record === GAP
    const { seq, type } = record
    if (Number.isNaN(seq)) continue
    if (isAfterGap && seq > first && previousSeq < last) {
      lost.first = Math.min(lost.first, previousSeq + 1)
      lost.last = seq - 1
      yield { record: GAP, isReplacement: false }
    }
    isAfterGap = false
    previousSeq = seq
    if (seq >= target.seq) return

    const replaced = replacements.track(record)
    if (!MESSAGE_TYPES.has(type) && !isProgramCall(record)) continue
    if (isRestore(record) && lost.first > seq) continue
    if (!replaced) {
      if (seq >= first && seq <= last) yield { record, isReplacement: false }
    } else if (replaced.first >= first && replaced.last <= last) {
      const isShorterCopy = type === 'tool/result' || checkpointOf(record) !== undefined
      const coversGap = replaced.first <= lost.last && replaced.last >= lost.first
      if (!isShorterCopy || coversGap) yield { record, isReplacement: true }
    }
  }
}
