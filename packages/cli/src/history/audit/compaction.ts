/** The facts of one compaction. */
import { asNumber, asText, asTime, type Fields, isFields } from '../log/fields.ts'
import type { SessionLog } from '../log/identify.ts'
import type { LogRecord } from '../log/records.ts'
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
  /** The junk compaction that lost the task, if this checkpoint lacks it: this one, or one that it was made from. */
  lostIn: string | null
  /** What this checkpoint lost was given back later. */
  restored: boolean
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
  sessionTitle: string | null
  file: string
}

export interface Pending extends CompactionEvents {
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

/** What depends on the rest of the session is left for its reader to fill in. */
export function describeCompaction(pending: Pending, log: SessionLog): Compaction {
  const { id, first, summary, end, sessionRoute } = pending
  const route = summary?.data ?? sessionRoute
  const startedAt = first.type === 'compaction/start' ? asNumber(first.fields.time) : undefined
  const endedAt = asNumber(end?.fields.time)
  return {
    id,
    ...findVerdict(pending),
    lostIn: null,
    restored: false,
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
    sessionTitle: null,
    file: log.file,
  }
}
