/** All that `recover --brief` takes from the shim's record. */
import { factsOf, isRestore, lastGoodSummary, lastSteps, writeRecord } from '../../../../shim/src/internal.ts'
import { isSelected, type Selection } from './selection.ts'

const MAX_STEPS = 20

export interface BriefParts {
  /** The record within `bytes`, `frame` included. Empty if there is none, or none fits. */
  record: (bytes: number, frame: (body: readonly string[]) => string) => string
  summary: string | undefined
  /** One line each, the newest last, with credentials masked. */
  steps: string[]
}

export function briefPartsOf(selection: Selection): BriefParts {
  const { session, compaction, replacedAt } = selection
  const { entries } = session.conversation
  const history = entries.filter((entry) => isSelected(entry, selection))
  const own = compaction ? entries.filter((entry) => entry.compaction?.id === compaction.id) : []
  // Whether junk broke a turn off depends on that turn's later checkpoints and restores too.
  const restOfTurn = entries.filter(({ seq, turn }) => seq >= replacedAt && turn === own[0]?.turn)
  const facts = factsOf([...history, ...restOfTurn.filter((entry) => entry.compaction || isRestore(entry))])
  return {
    record: (bytes, frame) => writeRecord(facts, { bytes, frame }) ?? '',
    summary: lastGoodSummary([...history, ...own])?.text.trim(),
    steps: lastSteps(history, MAX_STEPS),
  }
}
