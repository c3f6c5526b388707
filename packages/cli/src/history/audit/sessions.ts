/** Streams the sessions that have something to report. */
import type { SessionLog } from '../log/identify.ts'
import type { ReadObserver } from '../log/events.ts'
import { readSession, type Session } from './session.ts'

/**
 * Leaves out compactions from before `since`, and those that a fork's log repeats from one that was listed. A loss stays
 * while any of its compactions does.
 */
export async function* readSessions(
  logs: readonly SessionLog[],
  since: number,
  observer: ReadObserver,
): AsyncGenerator<Session> {
  const parents = new Set(logs.flatMap(({ parentSessionId }) => parentSessionId ?? []))
  const listed = new Set<string>()
  for (const log of logs) {
    const session = await readSession(log, observer)
    const sharesHistory = log.parentSessionId !== undefined || parents.has(log.sessionId ?? '')
    const compactions = session.compactions.filter(
      ({ id, time }) => !(sharesHistory && listed.has(id)) && (time === null || Date.parse(time) >= since),
    )
    if (sharesHistory) for (const { id } of compactions) listed.add(id)
    const kept = new Set(compactions)
    const losses = session.losses.filter(({ junk, heirs }) => kept.has(junk) || heirs.some((heir) => kept.has(heir)))
    if (compactions.length > 0) yield { ...session, compactions, losses }
  }
}
