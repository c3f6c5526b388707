/** Finds the compaction or the session that an id, or the start of one, names. */
import { escapeControls } from 'dsh-tool-choice'
import { ConversationReader, type LoggedCompaction, type Span } from '../../../../shim/src/internal.ts'
import { UserError } from '../../errors.ts'
import { type ReadObserver, readEvents } from '../log/events.ts'
import type { SessionLog } from '../log/identify.ts'
import { ambiguous, findSession, MAX_LISTED_IDS } from '../log/select.ts'

/** The history behind one checkpoint, or without `compaction` a whole session's. */
export interface Target {
  log: SessionLog
  compaction?: { id: string; time: number | undefined }
  /** Where the log has the replacement. */
  seq: number
  span: Span
}

type Match = LoggedCompaction & { checkpoint: Target | undefined }

/** A shorter id could be the start of a compaction's as well as of a session's. */
const MIN_SESSION_ID_LENGTH = 8

/** Keyed by the id in lower case. Holds the exact match, and enough others to show that a prefix is ambiguous. */
async function findMatches(
  prefix: string,
  logs: readonly SessionLog[],
  observer: ReadObserver,
): Promise<Map<string, Match>> {
  const matches = new Map<string, Match>()
  for (const log of logs) {
    const reader = new ConversationReader()
    for await (const event of readEvents(log.file, observer)) {
      reader.read(event)
      const { compaction } = reader
      const key = compaction?.id.toLowerCase()
      if (!compaction || !key?.startsWith(prefix) || matches.get(key)?.checkpoint) continue
      if (key !== prefix && !matches.has(key) && matches.size > MAX_LISTED_IDS) continue
      const span = compaction.saved?.replaces
      const checkpoint = span && { log, compaction: { id: compaction.id, time: event.time }, seq: event.seq, span }
      matches.set(key, { ...compaction, checkpoint })
    }
    if (matches.get(prefix)?.checkpoint) break
  }
  return matches
}

function refusal(message: string): UserError {
  return new UserError(escapeControls(message))
}

export async function locateTarget(
  idOrPrefix: string,
  logs: readonly SessionLog[],
  observer: ReadObserver,
): Promise<Target> {
  const prefix = idOrPrefix.trim().toLowerCase()
  if (prefix === '') throw refusal('The id is empty. `dsh-tool-choice audit` lists the ids.')
  const log = prefix.length >= MIN_SESSION_ID_LENGTH ? findSession(idOrPrefix, logs) : undefined
  if (log) return { log, seq: Infinity, span: { first: 0, last: Infinity } }

  const matches = await findMatches(prefix, logs, observer)
  if (matches.size > 1 && !matches.has(prefix)) {
    throw ambiguous(
      idOrPrefix,
      Array.from(matches.values(), ({ id }) => id),
    )
  }
  const match = matches.get(prefix) ?? matches.values().next().value
  if (!match)
    throw refusal(
      `No compaction's id starts with "${idOrPrefix}", and no session's. \`dsh-tool-choice audit\` lists the ids.`,
    )
  if (match.checkpoint) return match.checkpoint
  throw refusal(
    match.end?.error === undefined
      ? `The log holds no checkpoint for compaction ${match.id}, so there is nothing to recover.`
      : `Compaction ${match.id} failed and replaced nothing, so there is nothing to recover: dsh kept the history.`,
  )
}
