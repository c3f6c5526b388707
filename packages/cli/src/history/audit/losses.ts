/**
 * Follows a loss through a session. Junk loses the task unless the shim's record comes with it. Every checkpoint made
 * from that one lacks the task too, until a record or a restore gives the user's words back.
 */
import type { Span } from '../../../../shim/src/internal.ts'
import type { Compaction } from './compaction.ts'

export interface Loss {
  junk: Compaction
  /** The compactions that were made from it. */
  later: Compaction[]
  restoredBy?: 'record' | 'restore'
}

/** An unknown span is taken to cover all before it. */
function contains(outer: Span | undefined, inner: Span | undefined): boolean {
  if (!outer || !inner) return true
  return outer.first <= inner.first && outer.last >= inner.last
}

export class LossTracker {
  readonly list: Loss[] = []
  /** The losses that are not yet restored, with the history that each hides. */
  readonly #open = new Map<Loss, Span | undefined>()
  /** Junk whose record kept the task. Only a restore gives back the summary that it replaced. */
  readonly #junkWithRecord: Compaction[] = []

  /** Takes a session's checkpoints in order, and sets `lostIn`. */
  addCheckpoint(compaction: Compaction, span: Span | undefined): void {
    const isJunk = compaction.verdict === 'junk'
    const covered = [...this.#open.keys()].filter((loss) => contains(span, this.#open.get(loss)))
    if (compaction.hasRecord) {
      if (isJunk) this.#junkWithRecord.push(compaction)
      this.#restore(covered, 'record')
      return
    }
    let [loss] = covered
    if (loss) loss.later.push(compaction)
    else if (isJunk) {
      loss = { junk: compaction, later: [] }
      this.list.push(loss)
      this.#open.set(loss, span)
    }
    compaction.lostIn = loss?.junk.id ?? null
  }

  addRestore(): void {
    this.#restore([...this.#open.keys()], 'restore')
    for (const compaction of this.#junkWithRecord.splice(0)) compaction.restored = true
  }

  #restore(losses: readonly Loss[], by: Loss['restoredBy']): void {
    for (const loss of losses) {
      loss.restoredBy = by
      for (const compaction of [loss.junk, ...loss.later]) compaction.restored = true
      this.#open.delete(loss)
    }
  }
}
