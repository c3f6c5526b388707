/** Writes folders of logs to measure on. */
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { constants, zstdCompressSync } from 'node:zlib'
import type { LogEvent } from '../../dsh/session-log.ts'
import { RepeatedSession } from './session.ts'

export interface Layout {
  name: string
  zstd: boolean
  /** One session of the whole size, instead of a session for each run of the task. */
  oneLog: boolean
  /** Adds a tool result just under the limit for one record to each run of the task. */
  largeRecords?: boolean
}

/** What the commands should find. */
export interface Corpus {
  compactions: number
  /** The last compaction of the last session. */
  lastCompactionId: string
  hiddenResults: number
}

/** About what dsh writes in the task. */
const RECORDS_PER_FRAME = 4
const LARGE_RESULT_BYTES = 8 * 1024 * 1024 - 32 * 1024

function withLargeResult(task: readonly LogEvent[]): LogEvent[] {
  const index = task.findIndex(({ type }) => type === 'tool/result')
  // One character beyond Latin-1 doubles a string's size in memory.
  const line = `${'One line of a very long output. '.repeat(3)}✓\n`
  const text = line.repeat(Math.floor(LARGE_RESULT_BYTES / (Buffer.byteLength(line) + 1)))
  const message = { content: [{ type: 'tool-result', toolCallId: 'large', content: [{ type: 'text', text }] }] }
  return task.with(index, { ...task[index]!, data: { message } })
}

/** Returns the size before compression. */
function appendRecords(descriptor: number, records: readonly object[], zstd: boolean): number {
  let size = 0
  for (let index = 0; index < records.length; index += RECORDS_PER_FRAME) {
    const lines = records.slice(index, index + RECORDS_PER_FRAME).map((record) => `${JSON.stringify(record)}\n`)
    const bytes = Buffer.from(lines.join(''))
    const params = { [constants.ZSTD_c_checksumFlag]: 1 }
    writeFileSync(descriptor, zstd ? zstdCompressSync(bytes, { params, pledgedSrcSize: bytes.length }) : bytes)
    size += bytes.length
  }
  return size
}

/** Writes at least `size` bytes, counted before compression, under `home`. */
export function generateLogs(home: string, task: readonly LogEvent[], layout: Layout, size: number): Corpus {
  const events = layout.largeRecords ? withLargeResult(task) : task
  let compactions = 0
  for (let written = 0, index = 0; ; index++) {
    const folder = join(home, 'sessions', `--project-${index % 20}--`, `session-${index}`)
    mkdirSync(folder, { recursive: true })
    const descriptor = openSync(join(folder, layout.zstd ? 'session.jsonl.zstd' : 'session.jsonl'), 'w')
    const session = new RepeatedSession(events)
    written += appendRecords(descriptor, [session.header], layout.zstd)
    do written += appendRecords(descriptor, session.repeatTask(), layout.zstd)
    while (layout.oneLog && written < size)
    closeSync(descriptor)
    compactions += session.compactions
    const { lastCompactionId, hiddenResults } = session
    if (written >= size) return { compactions, lastCompactionId, hiddenResults }
  }
}
