/** Finds the compaction or the session that an id, or the start of one, names. */
import { escapeControls } from 'dsh-tool-choice'
import type { LoggedCompaction, Span } from '../../../../shim/src/internal.ts'
import { UserError } from '../../errors.ts'
import type { ReadObserver } from '../log/events.ts'
import type { SessionLog } from '../log/identify.ts'
import { ambiguous, findSession } from '../log/select.ts'
import { readSession, readSessions } from '../log/session.ts'
import type { Selection } from './selection.ts'

type Match = Pick<LoggedCompaction, 'id' | 'end'> & { log: SessionLog; span: Span | undefined }

/** A shorter id could be the start of a compaction's as well as of a session's. */
const MIN_SESSION_ID_LENGTH = 8
const LISTS_IDS = 'The audit command lists the ids.'

function refusal(message: string): UserError {
  return new UserError(escapeControls(message))
}

/** Of several copies of a compaction, the first that has a checkpoint is taken. */
async function findCompaction(typed: string, logs: readonly SessionLog[], observer: ReadObserver): Promise<Match> {
  const prefix = typed.toLowerCase()
  const matches = new Map<string, Match>()
  for await (const { log, conversation } of readSessions(logs, observer)) {
    for (const { id, end, saved } of conversation.compactions) {
      const key = id.toLowerCase()
      if (key.startsWith(prefix) && !matches.get(key)?.span) matches.set(key, { id, end, log, span: saved?.replaces })
    }
    if (matches.get(prefix)?.span) break
  }
  const exact = matches.get(prefix)
  if (exact) return exact
  const [only] = matches.values()
  if (!only) throw refusal(`No compaction's id starts with "${typed}", and no session's. ${LISTS_IDS}`)
  const ids = Array.from(matches.values(), ({ id }) => id)
  if (ids.length > 1) throw ambiguous(typed, ids)
  return only
}

export async function select(
  idOrPrefix: string,
  logs: readonly SessionLog[],
  observer: ReadObserver,
): Promise<Selection> {
  const typed = idOrPrefix.trim()
  if (typed === '') throw refusal(`The id is empty. ${LISTS_IDS}`)
  const whole = typed.length >= MIN_SESSION_ID_LENGTH ? findSession(typed, logs) : undefined
  if (whole) {
    return { session: await readSession(whole, observer), span: { first: 0, last: Infinity }, replacedAt: Infinity }
  }

  const { id, end, log, span } = await findCompaction(typed, logs, observer)
  if (!span && end?.error !== undefined) {
    throw refusal(`Compaction ${id} failed and replaced nothing, so there is nothing to recover: dsh kept the history.`)
  }
  if (!span) throw refusal(`The log holds no checkpoint for compaction ${id}, so there is nothing to recover.`)
  const session = await readSession(log, observer)
  const replacement =
    session.events.find(({ type, data }) => type === 'compaction/summary' && data?.compactionId === id) ??
    session.conversation.entries.find(({ compaction }) => compaction?.id === id)
  return { session, compaction: { id, time: replacement?.time }, span, replacedAt: replacement?.seq ?? Infinity }
}
