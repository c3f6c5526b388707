/**
 * Follows a loss through a session. Junk loses the task unless the shim's record comes with it. Every checkpoint made
 * from that one lacks the task too, until a record or a restore gives the user's words back.
 */
import type { Span } from '../../../../shim/src/internal.ts'
import type { Compaction } from './compaction.ts'

export interface Loss {
  junk: Compaction
  /** The later compactions that were made from it. */
  heirs: Compaction[]
  restoredBy?: 'record' | 'restore'
}

export class Losses {
  readonly list: Loss[] = []
  /** The losses that are not yet restored, with the history that each hides. */
  readonly #open = new Map<Loss, Span | undefined>()
  /** Junk whose record kept the task. Only a restore gives back the summary that it replaced. */
  readonly #junkWithRecord: Compaction[] = []

  /** Takes a session's checkpoints in order, and sets `lostIn`. Without a span, one is taken to replace all before it. */
  addCheckpoint(compaction: Compaction, span: Span | undefined): void {
    const isJunk = compaction.verdict === 'junk'
    const covered = [...this.#open].flatMap(([loss, hidden]) =>
      !span || !hidden || (span.first <= hidden.first && span.last >= hidden.last) ? [loss] : [],
    )
    if (compaction.hasRecord) {
      if (isJunk) this.#junkWithRecord.push(compaction)
      return this.#restore(covered, 'record')
    }
    let [loss] = covered
    if (loss) loss.heirs.push(compaction)
    else if (isJunk) {
      loss = { junk: compaction, heirs: [] }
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
      for (const compaction of [loss.junk, ...loss.heirs]) compaction.restored = true
      this.#open.delete(loss)
    }
  }
}
