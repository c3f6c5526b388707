/** Turns the events of any dsh release into entries, one at a time. */
import type { Entry, LoggedCompaction, LoggedEntry, Span, Turn } from './entry.ts'
import { blocksOf, entriesOf, isFramed, textOf } from './messages.ts'
import type { EventData, LogEvent, Message } from './types.ts'

const MESSAGE_EVENTS = new Set(['assistant/message', 'developer/message', 'tool/result'])
/** Log format 3 renamed this event. */
const PROGRAM_CALL_EVENTS = new Set(['tool/code-dispatch', 'tool/ptc-dispatch'])
/** The tools through which the model changes the goal by itself. */
const GOAL_TOOLS = new Set<string | undefined>(['create_goal', 'update_goal', 'run_code'])

/** The message that an event adds to the conversation. The system prompt is no part of it. */
export function messageIn({ type, data }: LogEvent): Message | undefined {
  if (type === 'user/message') return data as Message | undefined
  return MESSAGE_EVENTS.has(type) ? data?.message : undefined
}

function endingOf({ reason }: EventData): Turn['ending'] {
  if (reason?.kind === 'completed') return 'completed'
  if (reason?.kind !== 'aborted') return 'broken-off'
  const abortedBy = reason.reason?.kind
  return abortedBy === 'user' || abortedBy === 'parent' ? 'stopped' : 'broken-off'
}

function programCall(data: EventData): Entry[] {
  const { rootCallId: madeByCall, subCallId: callId, name: tool, isError, content = [] } = data
  const call: Entry = { kind: 'call', text: JSON.stringify(data.arguments ?? {}), attachments: [], callId, tool }
  const result = entriesOf({ role: 'tool', toolCallId: callId, isError, content })
  return [call, ...result].map((entry) => ({ ...entry, madeByCall }))
}

function isCallOrReply({ kind, text }: Entry): boolean {
  if (kind === 'assistant') return text.trim() !== ''
  return kind === 'call'
}

export class ConversationReader {
  /** The tools of the newest turn's calls that have no result yet. */
  readonly #tools = new Map<string | undefined, string | undefined>()
  /** Undefined unless this session is a subagent's. */
  #children: Set<string | undefined> | undefined
  #cwd: string | undefined
  #turn: Turn | undefined
  #compaction: LoggedCompaction | undefined

  /** The newest compaction. A session runs one at a time, so it is complete once another has taken its place. */
  get compaction(): LoggedCompaction | undefined {
    return this.#compaction
  }

  read(event: LogEvent, replaces: Span | undefined): LoggedEntry[] {
    const { type, seq, time, data = {} } = event
    if (type.startsWith('turn/')) this.#readTurn(type, data)
    if (type.startsWith('compaction/')) this.#readCompaction(event, replaces)
    if (type === 'subagent/descriptor') this.#children = new Set()
    if (type === 'subagent/catalog') this.#children?.add(data.childId)
    if (type === 'working-directory/change') this.#cwd = data.cwd
    if (type === 'goal/change') return [{ ...this.#goalChange(data), seq, time }]

    const message = messageIn(event)
    let entries: Entry[] = []
    if (message) entries = entriesOf(message)
    else if (PROGRAM_CALL_EVENTS.has(type)) entries = programCall(data)
    return entries.map((entry) => {
      const logged: LoggedEntry = Object.assign(entry, { seq, time, turn: this.#turn, cwd: this.#cwd, replaces })
      if (this.#turn && isCallOrReply(entry)) this.#turn.lastStepSeq = seq
      if (entry.kind === 'call') this.#tools.set(entry.callId, entry.tool)
      if (entry.kind === 'result') {
        logged.tool = this.#tools.get(entry.callId)
        this.#tools.delete(entry.callId)
      }
      if (this.#isFromParent(entry)) logged.fromParent = true
      if (entry.kind === 'checkpoint' && message) logged.compaction = this.#readCheckpoint(logged, message)
      return logged
    })
  }

  /** A parent and a child write in the same kind of message, which was `coordinator` for a parent up to 0.1.1. */
  #isFromParent({ source }: Entry): boolean {
    if (source?.kind !== 'agent-message') return source?.kind === 'coordinator'
    return this.#children?.has(source.senderSessionId) === false
  }

  #goalChange({ operation = '', goal }: EventData): Entry {
    const byUser = ![...this.#tools.values()].some((tool) => GOAL_TOOLS.has(tool))
    const { objective: text = '', phase = 'cleared' } = goal ?? {}
    return { kind: 'context', text, attachments: [], goal: { operation, phase, byUser } }
  }

  #readTurn(type: string, data: EventData): void {
    const open = this.#turn?.ending === 'running' ? this.#turn : undefined
    if (open && type === 'turn/end') open.ending = endingOf(data)
    if (type !== 'turn/start') return
    if (open) open.ending = 'broken-off'
    const lastNumber = this.#turn?.number ?? 0
    this.#turn = { number: data.turn ?? lastNumber + 1, ending: 'running' }
    this.#tools.clear()
  }

  #readCompaction({ type, time, data = {} }: LogEvent, replaces: Span | undefined): void {
    const { compactionId: id, summary = [], rawOutput = [], provider, model, usage, error } = data
    if (id === undefined) return
    if (id !== this.#compaction?.id) this.#compaction = { id, manual: data.turn === null }
    if (type === 'compaction/start') this.#compaction.startedAt = time
    if (type === 'compaction/end') this.#compaction.end = { time, error }
    if (type !== 'compaction/summary') return
    this.#compaction.saved = {
      text: textOf(summary),
      replaces,
      calledTool: rawOutput.some((block) => block.type === 'tool-call'),
      // The log does not name the engine. dsh's own marks its call, and frames its checkpoint.
      byDshEngine: data.llmStreamCall === true,
      author: { provider, model },
      usage,
      replacedMessages: data.shadowedSeqs?.length,
      replacedTokens: data.shadowedTokenCount,
    }
  }

  /** Undefined for a checkpoint of an earlier compaction, which a plugin may rewrite. */
  #readCheckpoint({ text, replaces, source }: Entry, message: Message): LoggedCompaction | undefined {
    const compaction = this.#compaction
    if (compaction === undefined || compaction.id !== source?.compactionId) return undefined
    // The summary event holds the text twice, so it is the first to be too large to read.
    compaction.saved ??= { text, replaces, calledTool: false, byDshEngine: true }
    compaction.saved.replaces ??= replaces
    if (!isFramed(textOf(blocksOf(message)))) compaction.saved.byDshEngine = false
    return compaction
  }
}
