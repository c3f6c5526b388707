/** Reads what happened in one session's compactions. */
import { checkpointOf, compactionOf, isRestore } from '../log/events.ts'
import { asFields, asText, type Fields } from '../log/fields.ts'
import type { SessionLog } from '../log/identify.ts'
import { type ReadObserver, readRecords } from '../log/records.ts'
import { Replacements, type Span } from '../log/spans.ts'
import { type Compaction, describeCompaction, type Pending } from './compaction.ts'
import { type Loss, Losses } from './losses.ts'

export interface Session {
  log: SessionLog
  title: string | undefined
  /** In log order. */
  compactions: Compaction[]
  losses: Loss[]
}

/** A session runs one compaction at a time, so an event of the next one closes any that is still open. */
export async function readSession(log: SessionLog, observer: ReadObserver): Promise<Session> {
  const compactions: Compaction[] = []
  const losses = new Losses()
  const replacements = new Replacements()
  let title: string | undefined
  let sessionRoute: Fields = {}
  let pending: (Pending & { span?: Span }) | undefined

  const closePending = (): void => {
    if (!pending) return
    const compaction = describeCompaction(pending, log)
    compactions.push(compaction)
    if (compaction.verdict !== 'failed' && (pending.checkpoint || compaction.verdict !== 'unfinished')) {
      losses.addCheckpoint(compaction, pending.span)
    }
    pending = undefined
  }

  for await (const record of readRecords(log.file, observer)) {
    const span = replacements.track(record)
    if (record.type === 'request/header') sessionRoute = asFields(asFields(record.data.header).config)
    else if (record.type === 'session/title') title = asText(record.data.title)
    else if (isRestore(record)) {
      if (pending?.checkpoint) closePending()
      losses.addRestore()
    }

    const id = compactionOf(record)
    if (id === undefined) continue
    if (id !== pending?.id) {
      // A plugin may rewrite an old checkpoint, which is not another compaction.
      if (checkpointOf(record) !== undefined) continue
      closePending()
      pending = { id, first: record, sessionRoute }
    }
    pending.span ??= span
    if (record.type === 'compaction/summary') pending.summary = record
    else if (record.type === 'user/message') pending.checkpoint ??= record
    else if (record.type === 'compaction/end') {
      pending.end = record
      closePending()
    }
  }
  closePending()
  for (const compaction of compactions) compaction.sessionTitle = title ?? null
  return { log, title, compactions, losses: losses.list }
}
