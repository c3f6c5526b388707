/** Reads a session's own events, the parts that compaction has hidden included. */
import type { Entry } from '../entry.ts'
import type { Host, Session, SessionEvent } from './host.ts'
import { entriesOf, isCheckpoint, textOf } from './shapes.ts'
import type { Block, Message, Route, Usage } from './types.ts'

/** The fields of the events that are read here. */
interface EventData {
  message?: Message
  usage?: Usage
  compactionId?: string
  shadowedSeqs?: readonly number[]
  summary?: readonly Block[]
  error?: string
  /** Of a call that code made. */
  rootCallId?: string
  subCallId?: string
  name?: string
  arguments?: unknown
  isError?: boolean
}

export interface LoggedCompaction {
  /** Absent if it failed. */
  checkpoint?: string
  error?: string | undefined
  usage?: Usage | undefined
}

const dataOf = ({ data }: SessionEvent): EventData => (data ?? {}) as EventData

function messageIn(event: SessionEvent | undefined): Message | undefined {
  return event && (event.type === 'user/message' ? (event.data as Message) : dataOf(event).message)
}

function dispatchEntries({ subCallId: callId, name, arguments: args, isError }: EventData): Entry[] {
  return [
    { kind: 'call', text: JSON.stringify(args ?? {}), attachments: [], callId, tool: name },
    { kind: 'result', text: '', attachments: [], callId, isError },
  ]
}

export class SessionLog {
  readonly #events: readonly SessionEvent[]
  readonly #bySeq = new Map<number, SessionEvent>()
  readonly #replacedBy = new Map<string | undefined, readonly number[]>()
  readonly #dispatches = new Map<string | undefined, EventData[]>()

  constructor(events: readonly SessionEvent[]) {
    this.#events = events
    for (const event of events) {
      const data = dataOf(event)
      if (messageIn(event)) this.#bySeq.set(event.seq, event)
      if (event.type === 'compaction/summary') this.#replacedBy.set(data.compactionId, data.shadowedSeqs ?? [])
      if (event.type === 'tool/code-dispatch' || event.type === 'tool/ptc-dispatch') {
        const siblings = this.#dispatches.get(data.rootCallId) ?? []
        siblings.push(data)
        this.#dispatches.set(data.rootCallId, siblings)
      }
    }
  }

  /** A log that cannot be read is an empty one: its readers then go by what the request holds. */
  static async of(host: Host, session: Session | undefined): Promise<SessionLog> {
    try {
      const held = session?.events ?? session?.snapshotEvents?.()
      return new SessionLog(
        held ?? (session && (await host.get('sessionQuery')?.readSession(session.id))?.events) ?? [],
      )
    } catch {
      return new SessionLog([])
    }
  }

  messageAt(seq: number): Message | undefined {
    return messageIn(this.#bySeq.get(seq))
  }

  /**
   * `messages` as entries, with each checkpoint behind all that it replaced.
   * @returns `opaque`, the checkpoints of which the log does not say what they replaced.
   */
  unfold(messages: readonly Message[]): { history: Entry[]; opaque: Set<Entry> } {
    const history: Entry[] = []
    const opaque = new Set<Entry>()
    const add = (message: Message | undefined): void => {
      if (message === undefined) return
      const replaced = isCheckpoint(message) ? this.#replacedBy.get(message.source?.compactionId) : undefined
      for (const seq of replaced ?? []) add(this.messageAt(seq))
      for (const entry of entriesOf(message)) {
        history.push(entry)
        if (entry.kind === 'checkpoint' && replaced === undefined) opaque.add(entry)
        if (entry.kind === 'call') history.push(...(this.#dispatches.get(entry.callId) ?? []).flatMap(dispatchEntries))
      }
    }
    messages.forEach(add)
    return { history, opaque }
  }

  /** The last main reply of this route that reported a cache hit. */
  lastCacheHit({ provider, model }: Route): Message | undefined {
    const hit = this.#events.findLast((event) => {
      const { usage, message } = event.type === 'assistant/message' ? dataOf(event) : {}
      return usage?.cacheReadTokens && message?.source?.provider === provider && message.source.model === model
    })
    return messageIn(hit)
  }

  /** Those that have ended, oldest first. */
  compactions(): LoggedCompaction[] {
    const ended: LoggedCompaction[] = []
    let saved: LoggedCompaction | undefined
    for (const event of this.#events) {
      const { summary = [], usage, error } = dataOf(event)
      if (event.type === 'compaction/summary') saved = { checkpoint: textOf(summary), usage }
      if (event.type !== 'compaction/end') continue
      ended.push(saved ?? { error })
      saved = undefined
    }
    return ended
  }
}
