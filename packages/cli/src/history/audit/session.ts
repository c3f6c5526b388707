/** Reads what happened in one session's compactions. */
import {
  ConversationReader,
  isMaskedCopy,
  isRestore,
  type Route,
  splitCheckpoint,
} from '../../../../shim/src/internal.ts'
import { type ReadObserver, readEvents } from '../log/events.ts'
import type { SessionLog } from '../log/identify.ts'
import { type Compaction, describeCompaction, type Pending } from './compaction.ts'
import { type Loss, Losses } from './losses.ts'

export interface Session {
  log: SessionLog
  title: string | undefined
  /** In log order. */
  compactions: Compaction[]
  losses: Loss[]
  /** The newest that neither is junk nor was made from a loss, without its record. */
  summary: string | undefined
}

/** @param lastId - a compaction after which to stop. */
export async function readSession(log: SessionLog, observer: ReadObserver, lastId?: string): Promise<Session> {
  const compactions: Compaction[] = []
  const losses = new Losses()
  const reader = new ConversationReader()
  let title: string | undefined
  let goodCheckpoint: string | undefined
  let sessionRoute: Partial<Route> = {}
  let pending: Pending | undefined
  /** `/compaction restore` takes effect at the next step. */
  let awaitsRestore = false

  const closePending = (): void => {
    if (!pending) return
    const compaction = describeCompaction(pending, log)
    // Neither asked for a summary, and nothing is wrong.
    if (compaction.cause !== 'postponed' && !isMaskedCopy(pending.logged.saved)) compactions.push(compaction)
    if (compaction.verdict !== 'failed' && (pending.hasLanded || compaction.verdict !== 'unfinished')) {
      losses.addCheckpoint(compaction, pending.logged.saved?.replaces)
    }
    if (compaction.verdict === 'ok' && compaction.lostIn === null) goodCheckpoint = pending.logged.saved?.text
    pending = undefined
  }

  for await (const event of readEvents(log.file, observer)) {
    const { type, time, data } = event
    const previous = reader.compaction
    const entries = reader.read(event)
    if (reader.compaction && reader.compaction !== previous) {
      if (previous && previous.id === lastId) break
      closePending()
      pending = { logged: reader.compaction, time, sessionRoute, hasLanded: false }
    }
    if (pending && entries.some(({ compaction }) => compaction)) pending.hasLanded = true
    if (type === 'request/header') sessionRoute = data?.header?.config ?? {}
    if (type === 'session/title') title = data?.title
    if (type === 'step/start') awaitsRestore = false
    if (type === 'command/run' && data?.name === 'compaction')
      awaitsRestore ||= /^\s*restore\s*$/i.test(data.args ?? '')
    if (entries.some(isRestore)) {
      if (pending?.hasLanded) closePending()
      losses.addRestore()
    }
  }
  closePending()
  if (awaitsRestore) losses.addRestore()
  for (const compaction of compactions) compaction.sessionTitle = title ?? null
  const summary = goodCheckpoint && splitCheckpoint(goodCheckpoint).summary.trim()
  return { log, title, compactions, losses: losses.list, summary }
}
