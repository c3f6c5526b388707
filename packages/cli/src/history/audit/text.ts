/** The audit for a person. */
import { escapeControls } from 'dsh-tool-choice'
import { counted } from '../../../../shim/src/internal.ts'
import { shortId } from '../log/select.ts'
import { localTime } from '../time.ts'
import { type Compaction, type AuditVerdict, VERDICTS } from './compaction.ts'
import { type AuditEntry, auditEntries } from './entries.ts'
import type { SessionAudit } from './session.ts'
import { tableOf } from './table.ts'

export interface TextOptions {
  /** Add a row for every compaction. */
  all: boolean
  /** The logs are not where `recover` looks by default. */
  namesFiles: boolean
  /** What was read, such as "3 sessions". */
  scope: string
  hasWarnings: boolean
}

const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`)

function tally(compactions: readonly Compaction[]): string {
  const count = (verdict: AuditVerdict): string[] => {
    const causes = compactions.filter((compaction) => compaction.verdict === verdict).map(({ cause }) => cause)
    if (causes.length === 0) return []
    if (verdict === 'ok') return [counted(causes.length, 'summary', 'summaries')]
    if (verdict === 'failed') return [`${causes.length} failed (${[...new Set(causes)].join(', ')})`]
    return [counted(causes.length, verdict, verdict)]
  }
  return `${counted(compactions.length, 'compaction')}: ${VERDICTS.flatMap(count).join(', ')}`
}

function entryLines({ headline, compaction, lines }: AuditEntry): string[] {
  return ['', `${headline} (${localTime(compaction.time)}, compaction ${shortId(compaction.id)})`, ...indented(lines)]
}

function sessionText({ log, title, compactions }: SessionAudit, entries: readonly AuditEntry[], all: boolean): string {
  const name = title || 'Untitled'
  const id = log.sessionId ?? log.file
  const body = [log.project === undefined ? id : `${id} in ${log.project}`, tally(compactions)]
  const table = all ? ['', ...tableOf(compactions)] : []
  const lines = [
    log.isSubagent ? `${name} (subagent)` : name,
    ...indented([...body, ...table, ...entries.flatMap(entryLines)]),
  ]
  return `${lines.map((line) => escapeControls(line).trimEnd()).join('\n')}\n\n`
}

/** Sessions that need the user come last, next to the prompt. */
export function formatText(sessions: readonly SessionAudit[], options: TextOptions): string {
  const fine: string[] = []
  const troubled: string[] = []
  const lost: string[] = []
  for (const session of sessions) {
    const entries = auditEntries(session, options.namesFiles)
    const text = sessionText(session, entries, options.all)
    if (session.losses.some(({ restoredBy }) => !restoredBy)) lost.push(text)
    else if (entries.some(({ needsUser }) => needsUser)) troubled.push(text)
    else fine.push(text)
  }

  const total = sessions.flatMap(({ compactions }) => compactions).length
  const closing = [`${total > 0 ? counted(total, 'compaction') : 'No compactions'} in ${options.scope}.`]
  if (lost.length > 0) closing.push(`${counted(lost.length, 'session lost its task', 'sessions lost their task')}.`)
  if (troubled.length > 0) closing.push(`${counted(troubled.length, 'session needs', 'sessions need')} a look.`)
  if (options.hasWarnings) closing.push('Not everything could be read; see the warnings.')
  if (closing.length === 1 && total > 0) closing.push('Nothing to do.')
  return [...fine, ...troubled, ...lost, closing.join(' '), '\n'].join('')
}
