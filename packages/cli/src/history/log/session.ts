/** One log, read whole into the shim's model of a conversation. */
import { Conversation } from '../../../../shim/src/internal.ts'
import { GAP, type ReadObserver, readEvents } from './events.ts'
import type { SessionLog } from './identify.ts'
import type { FileEvent } from './shape.ts'
import { LogTooLarge } from './unpack.ts'

/** Something could not be read between the events with these `seq`s. */
export interface Gap {
  after: number
  before: number
}

export interface Session {
  log: SessionLog
  /** In log order, without the stream chunks. */
  events: FileEvent[]
  conversation: Conversation
  gaps: Gap[]
}

/** Throws `LogTooLarge`. */
export async function readSession(log: SessionLog, observer: ReadObserver): Promise<Session> {
  const events: FileEvent[] = []
  const gaps: Gap[] = []
  let isAfterGap = false
  for await (const event of readEvents(log.file, observer)) {
    if (event === GAP) isAfterGap = true
    // A reply's chunks repeat its message. They are rows of their own in early formats, and its `stream` in later ones.
    if (Number.isNaN(event.seq) || event.type === 'assistant/chunk') continue
    if (event.data?.stream) event.data.stream = undefined
    if (isAfterGap) gaps.push({ after: events.at(-1)?.seq ?? -1, before: event.seq })
    isAfterGap = false
    events.push(event)
  }
  return { log, events, conversation: new Conversation(events), gaps }
}

/** One at a time. A session over the limit is reported and passed over. */
export async function* readSessions(logs: readonly SessionLog[], observer: ReadObserver): AsyncGenerator<Session> {
  for (const log of logs) {
    try {
      yield await readSession(log, observer)
    } catch (error) {
      if (!(error instanceof LogTooLarge)) throw error
      observer.warn?.(log.file, LogTooLarge.reason)
      observer.reject?.()
    }
  }
}
