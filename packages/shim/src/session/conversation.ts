/** A whole conversation in memory, the parts that compaction has hidden included. */
import type { Entry, LoggedCompaction, LoggedEntry, Span } from './entry.ts'
import { entriesOf, isCheckpoint } from './messages.ts'
import { ConversationReader, messageIn } from './reader.ts'
import { covers, Replacements } from './spans.ts'
import type { LogEvent, Message, Route } from './types.ts'

/** Where an entry stands in the conversation: a replacement, behind all that it replaced. */
const placeOf = ({ seq, replaces }: LoggedEntry): number => replaces?.last ?? seq
/** dsh logs one of these right before each replacement that only makes room. */
const MAKING_ROOM = ['compaction/summary', 'compaction/prune']

export class Conversation {
  /** In order, with each checkpoint behind all that it replaced, and each result as it was before pruning. */
  readonly entries: LoggedEntry[] = []
  /** Oldest first. */
  readonly compactions: LoggedCompaction[] = []
  /** What the model sees now: checkpoints and pruned results in place of what they replaced. */
  readonly visible: LoggedEntry[] = []
  readonly #events: LogEvent[] = []
  readonly #reader = new ConversationReader()
  readonly #replacements = new Replacements()
  readonly #withdrawn = new Set<Entry>()
  /** By message id. */
  readonly #spans = new Map<string | undefined, Span>()

  constructor(events: readonly LogEvent[]) {
    this.append(events)
  }

  get eventCount(): number {
    return this.#events.length
  }

  /** The entries that still count. What anything but a compaction or a prune replaced, such as a rewind, was withdrawn. */
  get history(): LoggedEntry[] {
    return this.entries.filter((entry) => !this.#withdrawn.has(entry))
  }

  append(events: readonly LogEvent[]): void {
    for (const event of events) {
      const makesRoom = MAKING_ROOM.includes(this.#events.at(-1)?.type ?? '')
      this.#events.push(event)
      const replaces = this.#replacements.track(event)
      const entries = this.#reader.read(event, replaces)
      const { compaction } = this.#reader
      if (compaction && compaction !== this.compactions.at(-1)) this.compactions.push(compaction)
      const message = messageIn(event)
      if (message?.id !== undefined) this.#spans.set(message.id, replaces ?? { first: event.seq, last: event.seq })
      const replaced = event.type.startsWith('compaction/') ? undefined : replaces
      if (replaced !== undefined && !makesRoom && !(message && isCheckpoint(message))) {
        for (const entry of this.entries)
          if (!entry.goal && covers(replaced, placeOf(entry))) this.#withdrawn.add(entry)
      }
      for (const entry of entries) {
        if (makesRoom && entry.kind === 'result' && replaces !== undefined) continue
        const before = this.entries.findLastIndex((other) => placeOf(other) <= placeOf(entry))
        this.entries.splice(before + 1, 0, entry)
      }
      this.#show(entries, replaced)
    }
  }

  #show(entries: readonly LoggedEntry[], replaces: Span | undefined): void {
    const seen = entries.filter(({ madeByCall, goal }) => madeByCall === undefined && goal === undefined)
    if (replaces === undefined) return void this.visible.push(...seen)
    const start = this.visible.findLastIndex((entry) => placeOf(entry) < replaces.first) + 1
    const end = this.visible.findLastIndex((entry) => placeOf(entry) <= replaces.last) + 1
    this.visible.splice(start, end - start, ...seen)
  }

  /** Where a message stands in the conversation, as the `seq` of the last original that it stands for. */
  placeOfMessage(id: string | undefined): number | undefined {
    return this.#spans.get(id)?.last
  }

  hidden(): LoggedEntry[] {
    const visible = new Set(this.visible)
    return this.history.filter((entry) => !visible.has(entry))
  }

  /**
   * All that a run of the session's messages stands for. Those that the log lacks are read as they are, so without a
   * log this is the request's own history, and its checkpoint has no `replaces`. The goal stands in no message, so all
   * of its changes come along.
   */
  historyOf(messages: readonly Message[]): Entry[] {
    const spans = messages.flatMap(({ id }) => this.#spans.get(id) ?? [])
    const span = { first: spans[0]?.first ?? Infinity, last: spans.at(-1)?.last ?? -Infinity }
    const unlogged = messages.filter(({ id, role }) => role !== 'system' && !this.#spans.has(id))
    return [
      ...this.history.filter((entry) => entry.goal || covers(span, placeOf(entry))),
      ...unlogged.flatMap(entriesOf),
    ]
  }

  /** Each run of a command since the newest step began: what followed its name, and how many events came before it. */
  commandsSinceStep(name: string): { input: string; eventCount: number }[] {
    const start = this.#events.findLastIndex(({ type }) => type === 'step/start') + 1
    return this.#events.slice(start).flatMap(({ type, data }, index) => {
      return type === 'command/run' && data?.name === name ? { input: data.args ?? '', eventCount: start + index } : []
    })
  }

  asOf(eventCount: number): Conversation {
    return new Conversation(this.#events.slice(0, eventCount))
  }

  /** The model that the user has switched to, until it has replied. dsh logs that from 0.2.1 on. */
  switchedTo(): Route | undefined {
    const { type, data } =
      this.#events.findLast(({ type }) => type === 'model/selection' || type === 'assistant/message') ?? {}
    const { provider, model } = data ?? {}
    return type === 'model/selection' && provider && model ? { provider, model } : undefined
  }

  lastCacheHit({ provider, model }: Route): Message | undefined {
    return this.#events.findLast(({ type, data }) => {
      const source = type === 'assistant/message' && data?.usage?.cacheReadTokens ? data.message?.source : undefined
      return source?.provider === provider && source.model === model
    })?.data?.message
  }
}
