/** The sessions that have something to report. */
import type { ReadObserver } from '../log/events.ts'
import type { SessionLog } from '../log/identify.ts'
import { readSessions } from '../log/session.ts'
import { auditSession, type SessionAudit } from './session.ts'

/**
 * Leaves out compactions from before `since`, and those that a fork's log repeats from one that was listed. A loss stays
 * while any of its compactions does.
 */
export async function auditSessions(
  logs: readonly SessionLog[],
  since: number,
  observer: ReadObserver,
): Promise<SessionAudit[]> {
  const parents = new Set(logs.flatMap(({ parentSessionId }) => parentSessionId ?? []))
  const listed = new Set<string>()
  const audits: SessionAudit[] = []
  for await (const session of readSessions(logs, observer)) {
    const audit = auditSession(session)
    const { parentSessionId, sessionId = '' } = session.log
    let compactions = audit.compactions.filter(({ time }) => time === null || Date.parse(time) >= since)
    if (parentSessionId !== undefined || parents.has(sessionId)) {
      compactions = compactions.filter(({ id }) => !listed.has(id))
      for (const { id } of compactions) listed.add(id)
    }
    const kept = new Set(compactions)
    const losses = audit.losses.filter(({ junk, later }) => [junk, ...later].some((each) => kept.has(each)))
    if (compactions.length > 0) audits.push({ ...audit, compactions, losses })
  }
  return audits
}
