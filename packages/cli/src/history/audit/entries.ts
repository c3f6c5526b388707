/** What a user should know of a session: one entry for each thing that went wrong, ending with its remedy. */
import { counted } from '../../../../shim/src/internal.ts'
import { cliCommand } from '../../install/next-commands.ts'
import { shortId } from '../log/select.ts'
import { meaningOf } from './causes.ts'
import type { Compaction } from './compaction.ts'
import type { Loss } from './losses.ts'
import type { SessionAudit } from './session.ts'

/** Its text is not escaped yet. */
export interface AuditEntry {
  headline: string
  /** The compaction that it began with, or the newest of several alike. */
  compaction: Compaction
  lines: string[]
  needsUser: boolean
}

const ERROR_LENGTH = 160
const ASK_THE_SHIM = 'Fix: type /compaction in that session, and do what it says.'
/** Nothing is wrong with the model or the provider, so the next try may well work. */
const INTERRUPTIONS = new Set(['cancelled', 'history-changed'])

function junkLines({ cause, detail }: Compaction): string[] {
  return [`dsh saved junk as the summary (${meaningOf(cause ?? 'other')}):`, `  "${detail}"`]
}

function lossEntry({ junk, later, restoredBy }: Loss, { log }: SessionAudit, recover: string): AuditEntry {
  const lines = junkLines(junk)
  if (later.length > 0) lines.push(`${counted(later.length, 'later checkpoint')} made from it lost the task too.`)
  if (restoredBy) {
    const by = restoredBy === 'restore' ? 'A restore' : "The shim's record in a later checkpoint"
    lines.push(`${by} gave your messages back. Nothing to do.`)
    return { headline: 'Task lost, then restored', compaction: junk, lines, needsUser: false }
  }
  if (log.isSubagent)
    lines.push("Fix: check this subagent's work, or give it the task again. This prints it:", `  ${recover}`)
  else {
    lines.push('Fix: with the shim installed, type /compaction restore in that session.')
    lines.push('Or paste what this prints into a new session:', `  ${recover}`)
  }
  return { headline: 'TASK LOST', compaction: junk, lines, needsUser: true }
}

function junkWithRecordEntry({ compactions }: SessionAudit): AuditEntry | undefined {
  const junk = compactions.filter(({ verdict, hasRecord }) => verdict === 'junk' && hasRecord)
  const last = junk.at(-1)
  if (!last) return undefined
  const remedy = last.restored
    ? 'A restore gave the last good summary back. Nothing to do.'
    : 'Fix: type /compaction restore in that session, for the last good summary.'
  const lines = [...junkLines(last), "The shim's record kept your messages and the files changed.", remedy]
  return { headline: `Details lost${times(junk.length)}`, compaction: last, lines, needsUser: !last.restored }
}

function modelFreeEntry({ compactions }: SessionAudit): AuditEntry | undefined {
  const modelFree = compactions.filter(({ verdict }) => verdict === 'model-free')
  const last = modelFree.at(-1)
  if (!last) return undefined
  const isOver = compactions.findLast(({ verdict }) => verdict === 'ok' || verdict === 'model-free') !== last
  const lines = [
    'No summary came, so the shim built the checkpoint without a model.',
    isOver ? 'A real summary came later. Nothing to do.' : ASK_THE_SHIM,
  ]
  return { headline: `Model-free checkpoint${times(modelFree.length)}`, compaction: last, lines, needsUser: !isOver }
}

function remedyForFailure({ cause, attempts }: Compaction): string {
  if (INTERRUPTIONS.has(cause ?? '')) return 'dsh tries again when it needs to. Nothing to do.'
  if (attempts.length > 0) return ASK_THE_SHIM
  if (cause === 'other') return 'Fix: remove the cause of that error, then type /compact in that session.'
  return 'Fix: with the shim installed, type /compact in that session.'
}

/** A failure that a checkpoint came after cost only time, and one after the last resort belongs to that entry. */
function failureEntry({ compactions }: SessionAudit): AuditEntry | undefined {
  const lastCheckpoint = compactions.findLastIndex(({ verdict }) => verdict !== 'failed' && verdict !== 'unfinished')
  if (compactions[lastCheckpoint]?.verdict === 'model-free') return undefined
  const failures = compactions.slice(lastCheckpoint + 1).filter(({ verdict }) => verdict === 'failed')
  // A pause only follows from the failure before it.
  const last = failures.findLast(({ cause }) => cause !== 'paused') ?? failures.at(-1)
  if (!last) return undefined
  const { cause, detail } = last
  const lines =
    cause === 'other'
      ? ['dsh kept the history, but got no summary (the request failed).', `  "${detail?.slice(0, ERROR_LENGTH)}"`]
      : [`dsh kept the history, but got no summary (${meaningOf(cause ?? 'other')}).`]
  lines.push(remedyForFailure(last))
  const needsUser = !INTERRUPTIONS.has(cause ?? '')
  return { headline: `Compaction failed${times(failures.length)}`, compaction: last, lines, needsUser }
}

function times(count: number): string {
  return count > 1 ? ` ${count} times` : ''
}

/** @param namesFile - the log is not where `recover` looks by default. */
export function auditEntries(session: SessionAudit, namesFile: boolean): AuditEntry[] {
  const { log, losses } = session
  const recover = ({ junk }: Loss): string => {
    const words = [shortId(log.sessionId ?? junk.id)]
    if (namesFile) words.push(log.file)
    if (words.some((word) => word.startsWith('-'))) words.unshift('--')
    return cliCommand('recover', undefined, '--brief', ...words)
  }
  return [
    ...losses.map((loss) => lossEntry(loss, session, recover(loss))),
    ...[junkWithRecordEntry, modelFreeEntry, failureEntry].flatMap((entry) => entry(session) ?? []),
  ]
}
