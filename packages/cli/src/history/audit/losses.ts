/** Marks the compactions that lost a session's task, and those whose loss was given back. */
import { type Checkpoint, junkIn } from '../../../../shim/src/internal.ts'
import type { Compaction } from './compaction.ts'

export interface Loss {
  junk: Compaction
  /** The compactions that were made from it. */
  later: Compaction[]
  restoredBy: 'record' | 'restore' | undefined
}

export type Written = (Checkpoint & { compaction: Compaction }) | 'restore'

/** Sets `lostIn` and `restored`. Junk that came with a record lost details only, and is no `Loss`. */
export function markLosses(log: readonly Written[]): Loss[] {
  const losses: Loss[] = []
  for (const { checkpoint, later, mendedBy, wasRestored } of junkIn(log)) {
    const junk = checkpoint.compaction
    if (junk.hasRecord) {
      junk.restored = wasRestored
      continue
    }
    const loss = { junk, later: later.map(({ compaction }) => compaction), restoredBy: mendedBy }
    for (const compaction of [junk, ...loss.later]) {
      compaction.lostIn = junk.id
      compaction.restored = mendedBy !== undefined
    }
    losses.push(loss)
  }
  return losses
}
