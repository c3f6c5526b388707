/** Writes folders of logs to measure on. */
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { constants, zstdCompressSync } from 'node:zlib'
import type { LogEvent } from '../../dsh/session-log.ts'
import { RepeatedSession } from './session.ts'

export interface Layout {
  /** Before compression. At least one run of the task is written. */
  bytes: number
  /** One session of the whole size, instead of a session for each run of the task. */
  oneLog: boolean
}

/** What the commands should find. */
export interface Corpus {
  compactions: number
  /** These are of the last session. */
  sessionId: string
  lastCompactionId: string
  hiddenResults: number
}

/** About what dsh writes in the task. */
const EVENTS_PER_FRAME = 4

/** Returns the size before compression. */
function appendEvents(descriptor: number, events: readonly object[]): number {
  let size = 0
  for (let index = 0; index < events.length; index += EVENTS_PER_FRAME) {
    const lines = events.slice(index, index + EVENTS_PER_FRAME).map((event) => `${JSON.stringify(event)}\n`)
    const bytes = Buffer.from(lines.join(''))
    const params = { [constants.ZSTD_c_checksumFlag]: 1 }
    writeFileSync(descriptor, zstdCompressSync(bytes, { params, pledgedSrcSize: bytes.length }))
    size += bytes.length
  }
  return size
}

export function generateLogs(home: string, task: readonly LogEvent[], { bytes, oneLog }: Layout): Corpus {
  let compactions = 0
  for (let written = 0, index = 0; ; index++) {
    const folder = join(home, 'sessions', `--project-${index % 20}--`, `session-${index}`)
    mkdirSync(folder, { recursive: true })
    const descriptor = openSync(join(folder, 'session.v4.jsonl.zstd'), 'w')
    const session = new RepeatedSession(task)
    written += appendEvents(descriptor, [session.header])
    do written += appendEvents(descriptor, session.repeatTask())
    while (oneLog && written < bytes)
    closeSync(descriptor)
    compactions += session.compactions
    const { id: sessionId, lastCompactionId, hiddenResults } = session
    if (written >= bytes) return { compactions, sessionId, lastCompactionId, hiddenResults }
  }
}
