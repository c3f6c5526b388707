/** What happened in one session's compactions. */
import { isMaskedCopy, isRestore, type Route } from '../../../../shim/src/internal.ts'
import type { SessionLog } from '../log/identify.ts'
import type { Session } from '../log/session.ts'
import type { FileEvent } from '../log/shape.ts'
import { type Compaction, describeCompaction } from './compaction.ts'
import { type Loss, markLosses, type Written } from './losses.ts'

export interface SessionAudit {
  log: SessionLog
  title: string | undefined
  /** In log order. */
  compactions: Compaction[]
  losses: Loss[]
}

interface CompactionStart {
  seq: number
  time: number | undefined
  sessionRoute: Partial<Route>
}

/** By the compaction's id. */
function compactionStarts(events: readonly FileEvent[]): Map<string, CompactionStart> {
  const starts = new Map<string, CompactionStart>()
  let sessionRoute: Partial<Route> = {}
  for (const { type, seq, time, data } of events) {
    if (type === 'request/header') sessionRoute = data?.header?.config ?? {}
    const id = data?.compactionId
    if (id !== undefined && !starts.has(id)) starts.set(id, { seq, time, sessionRoute })
  }
  return starts
}

export function auditSession({ log, events, conversation }: Session): SessionAudit {
  const title = events.findLast(({ type }) => type === 'session/title')?.data?.title
  const starts = compactionStarts(events)
  const checkpointSeqs = new Map(conversation.entries.map(({ compaction, seq }) => [compaction, seq]))
  const restores = conversation.entries.filter(isRestore)
  const compactions: Compaction[] = []
  const written: Written[] = []

  for (const logged of conversation.compactions) {
    const start = starts.get(logged.id)!
    const seq = checkpointSeqs.get(logged) ?? start.seq
    while (restores[0] && restores[0].seq < seq) {
      restores.shift()
      written.push('restore')
    }
    const hasLanded = checkpointSeqs.has(logged)
    const compaction = describeCompaction({ ...start, logged, hasLanded }, log, title)
    // Neither asked for a summary, and nothing is wrong.
    if (compaction.cause !== 'postponed' && !isMaskedCopy(logged.saved)) compactions.push(compaction)
    const { verdict, hasRecord } = compaction
    if (verdict === 'failed' || (verdict === 'unfinished' && !hasLanded)) continue
    written.push({ compaction, isJunk: verdict === 'junk', hasRecord, replaces: logged.saved?.replaces })
  }
  // `/compaction restore` takes effect at the next step.
  const awaitsRestore = conversation.commandsSinceStep('compaction').some(({ input }) => /^\s*restore\s*$/i.test(input))
  if (restores.length > 0 || awaitsRestore) written.push('restore')
  return { log, title, compactions, losses: markLosses(written) }
}
