/**
 * The parts of dsh's vocabulary that the shim reads. They are looser than any one release's own types, because
 * roles, block types and request fields differ between releases; fields that are not named here are carried along.
 */

export type ToolChoice = 'auto' | 'none'

export interface Block {
  readonly type: string
  readonly text?: string
  /** Of a `tool-call`. */
  readonly id?: string
  readonly name?: string
  readonly arguments?: string
  /** Of a `tool-result`. */
  readonly toolCallId?: string
  readonly content?: readonly Block[]
  readonly isError?: boolean
  /** Of an `image` or a `file`. */
  readonly attachment?: { attachmentId: string; name?: string }
}

export interface Source {
  readonly kind: string
  readonly plugin?: string
  /** Of a checkpoint. */
  readonly compactionId?: string
  /** Of a model's message. */
  readonly provider?: string
  readonly model?: string
  readonly replayState?: unknown
  /** Of another agent's message. */
  readonly senderSessionId?: string
  /** Of a skill that the user invoked. */
  readonly name?: string
  /** Of a notice, which the chat shows as one line. */
  readonly form?: string
  readonly summary?: string
}

export interface Message {
  readonly id?: string
  readonly role: string
  readonly content: readonly Block[]
  readonly source?: Source
  /** Of a `tool` message, which later releases use in place of a `tool-result` block. */
  readonly toolCallId?: string
  readonly isError?: boolean
}

export interface Route {
  provider: string
  model: string
}

/** dsh's `GenerateOptions`. */
export interface Request extends Route {
  messages: readonly Message[]
  system?: string
  tools?: readonly { readonly name: string }[]
  /** Later releases rebuild `tools` from this after every listener has run. */
  toolHistory?: unknown
  toolChoice?: ToolChoice
  /** Sent by the `logit-bias` patch only. */
  logitBias?: Readonly<Record<string, number>>
  maxTokens?: number
  reasoningEffort?: string
  purpose?: string
  sessionId?: string
  signal?: AbortSignal
}

/** The counts are disjoint: `inputTokens` leaves out what was read from the cache or written to it. */
export interface Usage {
  inputTokens: number
  outputTokens: number
  cacheReadTokens?: number
  cacheWriteTokens?: number
}

export interface LlmFailure {
  readonly code: string
  readonly message: string
  readonly status?: number
  readonly providerRetryAfterMs?: number
}

export interface Finish {
  readonly kind: string
  readonly failure?: LlmFailure
}

export type Chunk =
  | { type: 'block-start'; index: number; blockType: string }
  | { type: 'text-delta' | 'reasoning-delta'; index: number; text: string }
  | { type: 'tool-call-delta'; index: number; name?: string; argumentsDelta: string }
  | { type: 'block-end'; index: number; block: Block }
  | { type: 'usage'; usage: Usage }
  | { type: 'finish'; reason: Finish }

/** The fields that are read of any event. Which of them it has depends on its type. */
export interface EventData {
  message?: Message
  usage?: Usage
  /** Null for a compaction that `/compact` started. */
  turn?: number | null
  /** Of a turn's end. */
  reason?: { kind: string; reason?: { kind: string } }
  /** Of a compaction. */
  compactionId?: string
  shadowedSeqs?: readonly number[]
  shadowedTokenCount?: number
  summary?: readonly Block[]
  rawOutput?: readonly Block[]
  llmStreamCall?: boolean
  provider?: string
  model?: string
  error?: string
  /** Of a change to the goal. One that clears it has no `goal`. */
  operation?: string
  goal?: { objective: string; phase: string }
  /** Of a change of the working directory. */
  cwd?: string
  /** Of a slash command. */
  args?: string
  /** Of a subagent that this session started. */
  childId?: string
  /** Of a call that a program made. */
  rootCallId?: string
  subCallId?: string
  name?: string
  arguments?: unknown
  content?: readonly Block[]
  isError?: boolean
}

/** One event of a session's log, live or from its file. */
export interface LogEvent {
  type: string
  seq: number
  time?: number
  data?: EventData
  /** An object where the event's message replaces earlier ones. */
  surfaceOp?: string | { start?: number; end?: number; startSeq?: number; endSeq?: number }
}
