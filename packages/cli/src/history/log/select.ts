/** Picks a session by its id, or by the start of it. */
import { escapeControls } from 'dsh-tool-choice'
import { UserError } from '../../errors.ts'
import type { SessionLog } from './identify.ts'

const MAX_LISTED_IDS = 5

/** The first eight digits of a UUID are enough to name it. */
export function shortId(id: string): string {
  return id.replace(/(?<=^(?:session-)?[\da-f]{8})(?:-[\da-f]{4}){3}-[\da-f]{12}$/, '')
}

export function ambiguous(prefix: string, ids: Iterable<string>): UserError {
  const listed = [...ids].slice(0, MAX_LISTED_IDS + 1).fill('...', MAX_LISTED_IDS)
  return new UserError(escapeControls(`"${prefix}" is ambiguous. Give more of the id: ${listed.join(', ')}`))
}

/** The `session-` before an id may be left out. Of several copies of a log, the one written last is taken. */
export function findSession(idOrPrefix: string, logs: readonly SessionLog[]): SessionLog | undefined {
  const bare = (id: string): string =>
    id
      .trim()
      .toLowerCase()
      .replace(/^session-/, '')
  const prefix = bare(idOrPrefix)
  if (prefix === '') return undefined
  const begun = logs.filter(({ sessionId = '' }) => bare(sessionId).startsWith(prefix))
  const exact = begun.filter(({ sessionId = '' }) => bare(sessionId) === prefix)
  const matches = exact.length > 0 ? exact : begun
  const ids = new Set(matches.flatMap(({ sessionId }) => sessionId ?? []))
  if (exact.length === 0 && ids.size > 1) throw ambiguous(idOrPrefix, ids)
  return matches.toSorted((a, b) => b.modifiedAt - a.modifiedAt)[0]
}
