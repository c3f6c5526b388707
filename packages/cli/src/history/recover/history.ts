/** Streams the history behind a checkpoint, or a session's. */
import {
  ConversationReader,
  covers,
  isRestore,
  type LogEvent,
  type LoggedEntry,
} from '../../../../shim/src/internal.ts'
import { GAP, type ReadObserver, readEvents } from '../log/events.ts'
import type { Target } from './locate.ts'

export interface Happening {
  event: LogEvent
  entries: LoggedEntry[]
  /** A checkpoint, a pruned result or a restore. It says less than the originals, and no gap is among those. */
  isRepeat: boolean
}

/** The events of the target's span in order, with `GAP` where some may be unreadable. */
export async function* readHistory(target: Target, observer: ReadObserver): AsyncGenerator<Happening> {
  const { span } = target
  const reader = new ConversationReader()
  let previousSeq = -1
  let isAfterGap = false
  /** The `seq`s from the first gap to the last. */
  const lost = { first: Infinity, last: -Infinity }

  for await (const event of readEvents(target.log.file, observer)) {
    isAfterGap ||= event === GAP
    const { seq } = event
    if (Number.isNaN(seq)) continue
    if (isAfterGap && seq > span.first && previousSeq < span.last) {
      lost.first = Math.min(lost.first, previousSeq + 1)
      lost.last = seq - 1
      yield { event: GAP, entries: [], isRepeat: false }
    }
    isAfterGap = false
    previousSeq = seq

    const entries = reader.read(event)
    const { kind, replaces } = entries[0] ?? {}
    if (seq >= target.seq) {
      // The rest of the turn tells how its request ended.
      if (event.type.startsWith('turn/')) return
      if (kind === 'checkpoint' || entries.some(isRestore)) yield { event, entries, isRepeat: true }
      continue
    }
    const { first, last } = replaces ?? { first: seq, last: seq }
    if (!covers(span, first) || !covers(span, last)) continue
    const isRepeat = replaces
      ? (kind === 'result' || kind === 'checkpoint') && (first > lost.last || last < lost.first)
      : entries.some(isRestore) && lost.first > seq
    yield { event, entries, isRepeat }
  }
}
