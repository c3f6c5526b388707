/** Tells a dsh session log from other files by its first lines. Other programs' logs can have a header like dsh's. */
import type { Stats } from 'node:fs'
import { leadingEvents, type ReadObserver } from './events.ts'
import type { FileEvent } from './shape.ts'

export interface SessionLog {
  file: string
  size: number
  modifiedAt: number
  /** These come from the header, which a damaged log may lack. */
  sessionId?: string
  parentSessionId?: string
  isSubagent: boolean
  project?: string
  createdAt?: number
}

/** How far into a file its first event may be. */
const MAX_LEADING_LINES = 100
/** Shows that a log whose header is lost is dsh's. */
const CONVERSATION_EVENT = /^(?:turn|step|request|user|assistant|tool|compaction)\//

/** Undefined, after a warning, for a file that is no log. Throws if the file may not be read. */
export async function identifyLog(file: string, stats: Stats, observer: ReadObserver): Promise<SessionLog | undefined> {
  let header: Partial<FileEvent> = {}
  const hasHeader = (): boolean => header.id !== undefined && header.createdAt !== undefined
  const log = (): SessionLog => ({
    file,
    size: stats.size,
    modifiedAt: stats.mtimeMs,
    sessionId: header.id,
    parentSessionId: header.parentSession,
    isSubagent: header.origin === 'subagent',
    project: header.cwd,
    createdAt: header.createdAt,
  })

  let count = 0
  for await (const event of leadingEvents(file, stats.size)) {
    const { type, seq } = event
    count++
    if (count === 1 && type === 'session') header = event
    else if (!Number.isNaN(seq) && (hasHeader() || CONVERSATION_EVENT.test(type))) return log()
    if (count > MAX_LEADING_LINES) break
  }
  if (count === 1 && hasHeader()) return log()
  const reason = count === 0 ? 'the file is empty' : 'it is not a dsh log, or its events have no `seq`'
  observer.warn?.(file, `skipped, as no dsh session can be read from it: ${reason}`)
  observer.reject?.()
  return undefined
}
