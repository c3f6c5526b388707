/** What code knows for certain about a history. */
import { decisionsIn, type PathOf } from '../session/decisions.ts'
import type { Entry, Span, Turn } from '../session/entry.ts'
import { covers } from '../session/spans.ts'
import { stateAfter } from '../session/state.ts'
import { addressesIn } from '../session/addresses.ts'
import { mask } from '../text/mask.ts'
import { isRestore } from './parts.ts'
import { type Facts, readRecord } from './record.ts'
import { verdictOn } from './verdict.ts'

/** A model whose task was replaced by junk soon ends its turn. That is no answer, unless a restore came in time. */
function withLostTurns(history: readonly Entry[]): Entry[] {
  const lost = new Map<Turn | undefined, Span>()
  for (const entry of history) {
    const { turn, compaction, replaces } = entry
    if (isRestore(entry)) lost.delete(turn)
    if (!compaction?.saved || compaction.manual || !replaces || turn?.ending !== 'answered') continue
    const { kind, hasRecord } = verdictOn(compaction.saved)
    if (hasRecord) lost.delete(turn)
    else if (kind === 'junk') lost.set(turn, replaces)
  }
  return history.map((entry) => {
    const { turn, seq = NaN } = entry
    const span = lost.get(turn)
    return turn && span && covers(span, seq) ? { ...entry, turn: { ...turn, ending: 'broken-off' } } : entry
  })
}

/** Where the log does not say what a checkpoint replaced, its own record stands in for that. */
export function factsOf(history: readonly Entry[], pathOf?: PathOf): Facts {
  const carried = history.flatMap(({ kind, replaces, text }) =>
    kind === 'checkpoint' && !replaces ? readRecord(text) : [],
  )
  const decisions = [...carried.flatMap(({ decisions }) => decisions), ...decisionsIn(withLostTurns(history), pathOf)]
  const state = stateAfter(history)
  const files = [...new Set([...carried.flatMap(({ files }) => files), ...state.files])]
  return { decisions, state: { ...state, files }, addresses: addressesIn(history) }
}

/**
 * The facts as the record may show them. The request in progress keeps its own credentials.
 * @param recall - the reader has the `recall_history` tool.
 */
export function maskedFacts({ decisions, state, addresses }: Facts, recall: boolean): Facts {
  const masked = (text: string): string => mask(text, recall ? addresses?.(text) : undefined)
  return {
    decisions: decisions.map((decision) => {
      // Without a log, the last decision is taken for the task.
      const inProgress = decision.ending ? decision.ending === 'in-progress' : decision === decisions.at(-1)
      const { text, asked } = decision
      return { ...decision, text: inProgress ? text : masked(text), asked: asked && masked(asked) }
    }),
    state: {
      ...state,
      goal: state.goal.map(masked),
      todos: state.todos.map(masked),
      running: state.running.map(masked),
      question: state.question.map(masked),
    },
  }
}
