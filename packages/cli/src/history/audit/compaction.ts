/** The facts of one compaction, and the verdict on it. */
import { type LoggedCompaction, type Route, type Usage, verdictOn } from '../../../../shim/src/internal.ts'
import type { SessionLog } from '../log/identify.ts'
import { isoTime } from '../time.ts'
import { explainError } from './causes.ts'

export const VERDICTS = ['ok', 'model-free', 'junk', 'failed', 'unfinished'] as const
export type AuditVerdict = (typeof VERDICTS)[number]

interface Judgement {
  verdict: AuditVerdict
  cause: string | null
  /** The cause of each of the shim's attempts, when all of them failed. */
  attempts: string[]
  /** The error, or the start of the junk. */
  detail: string | null
  /** The checkpoint ends with the shim's record of the user's words. */
  hasRecord: boolean
}

/** One entry of `audit --json`. Null means that the log does not say. */
export interface Compaction extends Judgement {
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
  /** dsh logs the summarizing model only with a summary. Otherwise this is the one that the session was using. */
  modelSource: 'summary' | 'session'
  usage: Record<'inputTokens' | 'cacheReadTokens' | 'cacheWriteTokens' | 'outputTokens', number> | null
  replacedTokens: number | null
  project: string | null
  sessionId: string | null
  sessionTitle: string | null
  file: string
}

/** What a log says of one compaction. */
export interface CompactionFacts {
  logged: LoggedCompaction
  /** Of its first event. */
  time: number | undefined
  sessionRoute: Partial<Route>
  /** Its checkpoint took the history's place. */
  hasLanded: boolean
}

/** An error may quote a provider's whole reply. */
const MAX_ERROR_LENGTH = 2000
const SOUND: Judgement = { verdict: 'ok', cause: null, attempts: [], detail: null, hasRecord: false }

function judgementOn({ logged: { saved, end }, hasLanded }: CompactionFacts): Judgement {
  const hasSucceeded = end !== undefined && end.error === undefined
  if (saved && (hasLanded || hasSucceeded)) {
    const checkpoint = verdictOn(saved)
    const { kind, hasRecord } = checkpoint
    if (kind === 'junk') {
      return { ...SOUND, verdict: kind, hasRecord, cause: checkpoint.cause, detail: checkpoint.excerpt }
    }
    if (end) return { ...SOUND, verdict: kind === 'summary' ? 'ok' : kind, hasRecord }
  }
  if (end?.error === undefined) return { ...SOUND, verdict: 'unfinished', cause: 'unknown' }
  return { ...SOUND, verdict: 'failed', ...explainError(end.error), detail: end.error.slice(0, MAX_ERROR_LENGTH) }
}

function usageOf(usage: Partial<Usage>): Compaction['usage'] {
  const { inputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0, outputTokens = 0 } = usage
  return { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens }
}

/** `lostIn` and `restored` are left for `markLosses` to fill in. */
export function describeCompaction(facts: CompactionFacts, log: SessionLog, title: string | undefined): Compaction {
  const { id, manual, startedAt, saved, end } = facts.logged
  const route = saved?.author ?? facts.sessionRoute
  return {
    id,
    ...judgementOn(facts),
    lostIn: null,
    restored: false,
    time: isoTime(facts.time),
    durationMs: startedAt === undefined || end?.time === undefined ? null : end.time - startedAt,
    manual,
    provider: route.provider ?? null,
    model: route.model ?? null,
    modelSource: saved?.author ? 'summary' : 'session',
    usage: saved?.usage ? usageOf(saved.usage) : null,
    replacedTokens: saved?.replacedTokens ?? null,
    project: log.project ?? null,
    sessionId: log.sessionId ?? null,
    sessionTitle: title ?? null,
    file: log.file,
  }
}
