/** The one answer to "is this junk mended?", for the shim and for `audit`. */
import type { Span } from '../session/entry.ts'

export interface Checkpoint {
  isJunk: boolean
  hasRecord: boolean
  replaces: Span | undefined
}

export interface Junk<Item> {
  checkpoint: Item
  /** The checkpoints that were made from it, and so lack the task too. None where its own record kept the task. */
  later: Item[]
  /** What first gave the user's words back after it. */
  mendedBy?: 'record' | 'restore'
  /** Only a restore also gives back the summary that it replaced. */
  wasRestored: boolean
}

/** An unknown span is taken to cover all before it. */
function contains(outer: Span | undefined, inner: Span | undefined): boolean {
  return outer === undefined || inner === undefined || (outer.first <= inner.first && outer.last >= inner.last)
}

/** @param log - a session's checkpoints and restores, in the order in which they were written. */
export function junkIn<Item extends Checkpoint>(log: readonly (Item | 'restore')[]): Junk<Item>[] {
  const all: Junk<Item>[] = []
  for (const item of log) {
    if (item === 'restore') {
      for (const junk of all) Object.assign(junk, { mendedBy: junk.mendedBy ?? 'restore', wasRestored: true })
      continue
    }
    const open = all.filter(({ checkpoint, mendedBy }) => !mendedBy && contains(item.replaces, checkpoint.replaces))
    if (item.hasRecord) for (const junk of open) junk.mendedBy = 'record'
    const source = open.find(({ checkpoint, mendedBy }) => !mendedBy && !checkpoint.hasRecord)
    if (source !== undefined) source.later.push(item)
    else if (item.isJunk) all.push({ checkpoint: item, later: [], wasRestored: false })
  }
  return all
}
