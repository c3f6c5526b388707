/** Finds the compaction that an id, or the start of one, names. */
import { escapeControls } from 'dsh-tool-choice'
import { UserError } from '../../errors.ts'
import { compactionOf } from '../log/events.ts'
import { asText, asTime } from '../log/fields.ts'
import type { SessionLog } from '../log/find.ts'
import { type ReadObserver, readRecords } from '../log/records.ts'
import { Replacements, type Span } from './spans.ts'

export interface Checkpoint {
  id: string
  log: SessionLog
  time?: string
  /** Where the log records the replacement. */
  seq: number
  span: Span
}

interface Match {
  id: string
  checkpoint?: Checkpoint
  error?: string
}

const MAX_LISTED = 5

/** Keyed by the id in lower case. Holds the exact match, and enough others to show that a prefix is ambiguous. */
async function findMatches(
  prefix: string,
  logs: readonly SessionLog[],
  observer: ReadObserver,
): Promise<Map<string, Match>> {
  const matches = new Map<string, Match>()
  for (const log of logs) {
    const replacements = new Replacements()
    for await (const record of readRecords(log.file, observer)) {
      const span = replacements.track(record)
      const id = compactionOf(record)
      if (id === undefined) continue
      const key = id.toLowerCase()
      if (key === prefix || (key.startsWith(prefix) && matches.size <= MAX_LISTED)) {
        matches.set(key, matches.get(key) ?? { id })
      }
      const match = matches.get(key)
      if (!match) continue
      match.error ??= asText(record.data.error)
      if (span) match.checkpoint ??= { id, log, time: asTime(record.fields.time), seq: record.seq, span }
    }
    if (matches.get(prefix)?.checkpoint) break
  }
  return matches
}

function refusal(message: string): UserError {
  return new UserError(escapeControls(message))
}

export async function locateCheckpoint(
  idOrPrefix: string,
  logs: readonly SessionLog[],
  observer: ReadObserver,
): Promise<Checkpoint> {
  const prefix = idOrPrefix.trim().toLowerCase()
  if (prefix === '') throw refusal('The id is empty. `dsh-tool-choice audit` lists the ids.')
  const matches = await findMatches(prefix, logs, observer)
  if (matches.size > 1 && !matches.has(prefix)) {
    const ids = Array.from(matches.values(), ({ id }) => id).fill('...', MAX_LISTED)
    throw refusal(`"${idOrPrefix}" is ambiguous. Give more of the id: ${ids.join(', ')}`)
  }
  const match = matches.get(prefix) ?? matches.values().next().value
  if (!match) throw refusal(`No compaction's id starts with "${idOrPrefix}". \`dsh-tool-choice audit\` lists the ids.`)
  if (match.checkpoint) return match.checkpoint
  throw refusal(
    match.error === undefined
      ? `The log holds no checkpoint for compaction ${match.id}, so there is nothing to recover.`
      : `Compaction ${match.id} failed and replaced nothing, so there is nothing to recover: dsh kept the history.`,
  )
}
