/** Streams the records that make up the history behind a checkpoint. */
import { checkpointOf } from '../log/events.ts'
import { GAP, type LogRecord, type ReadObserver, readRecords } from '../log/records.ts'
import type { Checkpoint } from './locate.ts'
import { Replacements } from './spans.ts'

export interface HistoryEntry {
  record: LogRecord
  /** It replaced earlier messages, instead of following them. */
  isReplacement: boolean
}

/** `tool/code-dispatch` is a call made by a `run_code` program. It is in the log only, not in a message. */
const HISTORY_TYPES = new Set(['user/message', 'assistant/message', 'tool/result', 'tool/code-dispatch'])

/**
 * The original messages in order, with `GAP` where some may be unreadable. An earlier checkpoint or a pruned result
 * says less than the originals, so it is included only if a gap is among them.
 */
export async function* readHistory(checkpoint: Checkpoint, observer: ReadObserver): AsyncGenerator<HistoryEntry> {
  const { first, last } = checkpoint.span
  const replacements = new Replacements()
  let previousSeq = -1
  let isAfterGap = false
  /** The `seq`s from the first gap to the last. */
  const lost = { first: Infinity, last: -Infinity }

  for await (const record of readRecords(checkpoint.log.file, observer)) {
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
    if (seq >= checkpoint.seq) return

    const replaced = replacements.track(record)
    if (!HISTORY_TYPES.has(type)) continue
    if (!replaced) {
      if (seq >= first && seq <= last) yield { record, isReplacement: false }
    } else if (replaced.first >= first && replaced.last <= last) {
      const isShorterCopy = type === 'tool/result' || checkpointOf(record) !== undefined
      const coversGap = replaced.first <= lost.last && replaced.last >= lost.first
      if (!isShorterCopy || coversGap) yield { record, isReplacement: true }
    }
  }
}
