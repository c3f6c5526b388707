/** Gathers what a model needs to take a task up again, without holding the tool results of a long session. */
import {
  decisionsIn,
  type Entry,
  type Facts,
  factsOf,
  isRestore,
  lastSteps,
  stateAfter,
  type Turn,
} from '../../../../shim/src/internal.ts'
import { readSession } from '../audit/session.ts'
import { GAP, type ReadObserver } from '../log/events.ts'
import { readHistory } from './history.ts'
import type { Target } from './locate.ts'

export interface Gist {
  facts: Facts
  /** The newest change last. */
  files: string[]
  summary: string | undefined
  /** One line each, the newest last, with credentials masked. */
  steps: string[]
  hasGap: boolean
}

const MAX_STEPS = 20

/** Junk may run to megabytes, and is junk without its text too. */
function emptied({ compaction, ...entry }: Entry): Entry {
  const withoutText = compaction?.saved && { ...compaction, saved: { ...compaction.saved, text: '' } }
  return { ...entry, text: '', compaction: withoutText }
}

export async function readGist(target: Target, observer: ReadObserver): Promise<Gist> {
  const { summary, compactions } = await readSession(target.log, observer, target.compaction?.id)
  const junk = new Set<string | undefined>(
    compactions.flatMap(({ id, verdict, hasRecord }) => (verdict === 'junk' && !hasRecord ? id : [])),
  )
  /** The entries that the decisions, and how their turns ended, are read from. */
  const deciding: Entry[] = []
  /** The newest steps, with room for a result behind each. */
  let recent: Entry[] = []
  const openCalls = new Map<string | undefined, Entry>()
  const files = new Set<string>()
  let reply: Entry[] = []
  /** Whether junk broke it off depends on its later checkpoints too. */
  let junkTurn: Turn | undefined
  let hasGap = false

  const readResult = (result: Entry): void => {
    const step = [openCalls.get(result.callId) ?? [], result].flat()
    openCalls.delete(result.callId)
    if (decisionsIn(step).length > 0) deciding.push(...step)
    for (const file of stateAfter(step).files) {
      files.delete(file)
      files.add(file)
    }
  }

  for await (const { event, entries } of readHistory(target, observer)) {
    hasGap ||= event === GAP
    for (const entry of entries) {
      const { kind, replaces, turn, compaction } = entry
      if (junk.has(compaction?.id)) {
        junkTurn = turn
        deciding.push(emptied(entry))
      } else if (kind === 'user' || entry.fromParent) deciding.push(...reply.splice(0), entry)
      else if (entry.goal || (compaction && turn && turn === junkTurn) || isRestore(entry)) deciding.push(entry)
      else if (kind !== 'context' && !replaces) {
        if (kind === 'call') openCalls.set(entry.callId, entry)
        if (kind === 'result') readResult(entry)
        reply = kind === 'assistant' ? [entry] : []
        recent = [...recent.slice(-2 * MAX_STEPS), kind === 'result' ? { ...entry, text: '' } : entry]
      }
    }
  }
  return {
    facts: factsOf([...deciding, ...reply]),
    files: [...files],
    summary,
    steps: lastSteps(recent, MAX_STEPS),
    hasGap,
  }
}
