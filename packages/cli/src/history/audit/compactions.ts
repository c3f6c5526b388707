/** Streams the compactions in a set of logs. */
import { checkpointOf, compactionOf } from '../log/events.ts'
import { asFields, asNumber, asText, asTime, type Fields, isFields } from '../log/fields.ts'
import type { SessionLog } from '../log/find.ts'
import { type LogRecord, type ReadObserver, readRecords } from '../log/records.ts'
import { type CompactionEvents, type Finding, findVerdict } from './verdict.ts'

/** The counts are disjoint: `inputTokens` is the input that missed the cache. */
export interface Usage {
  inputTokens: number
  cacheReadTokens: number
  cacheWriteTokens: number
  outputTokens: number
}

/** One entry of `audit --json`. Null means that the log does not say. */
export interface Compaction extends Finding {
  id: string
  time: string | null
  durationMs: number | null
  manual: boolean
  provider: string | null
  model: string | null
  /** dsh records the summarizing model only with a summary. Otherwise this is the one that the session was using. */
  modelSource: 'summary' | 'session'
  usage: Usage | null
  replacedTokens: number | null
  project: string | null
  sessionId: string | null
  file: string
}

interface Pending extends CompactionEvents {
  id: string
  first: LogRecord
  sessionRoute: Fields
}

function usageOf(usage: unknown): Usage | null {
  if (!isFields(usage)) return null
  return {
    inputTokens: asNumber(usage.inputTokens) ?? 0,
    cacheReadTokens: asNumber(usage.cacheReadTokens) ?? 0,
    cacheWriteTokens: asNumber(usage.cacheWriteTokens) ?? 0,
    outputTokens: asNumber(usage.outputTokens) ?? 0,
  }
}

function describe(pending: Pending, log: SessionLog): Compaction {
  const { id, first, summary, end, sessionRoute } = pending
  const route = summary?.data ?? sessionRoute
  const startedAt = first.type === 'compaction/start' ? asNumber(first.fields.time) : undefined
  const endedAt = asNumber(end?.fields.time)
  return {
    id,
    ...findVerdict(pending),
    time: asTime(first.fields.time) ?? null,
    durationMs: startedAt === undefined || endedAt === undefined ? null : endedAt - startedAt,
    manual: first.data.turn === null,
    provider: asText(route.provider) ?? null,
    model: asText(route.model) ?? null,
    modelSource: summary ? 'summary' : 'session',
    usage: usageOf(summary?.data.usage),
    replacedTokens: asNumber(summary?.data.shadowedTokenCount) ?? null,
    project: log.project ?? null,
    sessionId: log.sessionId ?? null,
    file: log.file,
  }
}

/** A session runs one compaction at a time, so an event of the next one closes any that is still open. */
async function* compactionsInLog(log: SessionLog, observer: ReadObserver): AsyncGenerator<Compaction> {
  let sessionRoute: Fields = {}
  let pending: Pending | undefined
  for await (const record of readRecords(log.file, observer)) {
    if (record.type === 'request/header') sessionRoute = asFields(asFields(record.data.header).config)
    const id = compactionOf(record)
    if (id === undefined) continue
    if (id !== pending?.id) {
      // A plugin may rewrite an old checkpoint, which is not another compaction.
      if (checkpointOf(record) !== undefined) continue
      if (pending) yield describe(pending, log)
      pending = { id, first: record, sessionRoute }
    }
    if (record.type === 'compaction/summary') pending.summary = record
    else if (record.type === 'compaction/end') pending.end = record
    else if (record.type === 'user/message') pending.checkpoint ??= record
  }
  if (pending) yield describe(pending, log)
}

/** In log order. A fork's log repeats its parent's compactions, which are listed once. */
export async function* readCompactions(
  logs: readonly SessionLog[],
  observer: ReadObserver,
): AsyncGenerator<Compaction> {
  const parents = new Set(logs.flatMap(({ parentSessionId }) => parentSessionId ?? []))
  const listed = new Set<string>()
  for (const log of logs) {
    const sharesHistory = log.parentSessionId !== undefined || parents.has(log.sessionId ?? '')
    for await (const compaction of compactionsInLog(log, observer)) {
      if (sharesHistory && listed.has(compaction.id)) continue
      if (sharesHistory) listed.add(compaction.id)
      yield compaction
    }
  }
}
