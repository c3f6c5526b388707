/** The audit as one JSON document. */
import { escapeControls } from 'dsh-tool-choice'
import { meaningOf } from './causes.ts'
import { type AuditVerdict, VERDICTS } from './compaction.ts'
import type { SessionAudit } from './session.ts'

interface Total {
  verdict: AuditVerdict
  cause: string | null
  count: number
  meaning: string
}

function meaning(verdict: AuditVerdict, cause: string | null): string {
  if (cause !== null) return meaningOf(cause)
  return verdict === 'ok' ? 'a real summary replaced the history' : 'the shim built the checkpoint without a model'
}

/** `JSON.stringify` leaves some control characters as they are. Their escapes are JSON's, so no value changes. */
function toJson(value: unknown): string {
  return escapeControls(JSON.stringify(value))
}

/** Totals go by verdict, the commonest cause first. */
export function formatJson(sessions: readonly SessionAudit[], warnings: readonly object[]): string {
  const compactions = sessions.flatMap((session) => session.compactions)
  const groups = Map.groupBy(compactions, ({ verdict, cause }) => `${verdict} ${cause}`)
  const totals = Array.from(groups.values(), (group): Total => {
    const { verdict, cause } = group[0]!
    return { verdict, cause, count: group.length, meaning: meaning(verdict, cause) }
  })
  totals.sort((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict) || b.count - a.count)
  const rows = compactions.map((compaction) => `\n${toJson(compaction)}`).join(',')
  return `{"compactions": [${rows}\n],\n"totals": ${toJson(totals)},\n"warnings": ${toJson(warnings)}}\n`
}
