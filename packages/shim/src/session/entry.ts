/** The parts of a conversation, whichever dsh release holds it. */
import type { Block, Route, Source, Usage } from './types.ts'

export interface Entry {
  /** `user` is the user's own words; `context` is whatever dsh or a plugin said in the user's role. */
  kind: 'user' | 'context' | 'checkpoint' | 'assistant' | 'call' | 'result'
  /** Of a call, its arguments as JSON. */
  text: string
  /** Images, files and blocks of unknown types. */
  attachments: Block[]
  source?: Source | undefined
  /** Pairs a call with its result. */
  callId?: string | undefined
  /** Of a call, and of a result that was read from a log. */
  tool?: string | undefined
  isError?: boolean | undefined

  // Only a log tells the rest.
  seq?: number
  /** Epoch milliseconds. */
  time?: number | undefined
  turn?: Turn | undefined
  /** The working directory, once it has been changed. */
  cwd?: string | undefined
  replaces?: Span | undefined
  /** Of a checkpoint. */
  compaction?: LoggedCompaction | undefined
  /** Of a call or result that a program made, and that the model saw only through that program's own result. */
  madeByCall?: string | undefined
  /** The agent that directs this one sent it. */
  fromParent?: boolean
  /** Of a change to the session's goal, which is no message. The text is the objective. */
  goal?: { operation: string; phase: string; byUser: boolean }
}

export type LoggedEntry = Entry & { seq: number }

export interface Turn {
  number: number
  /** Changes when the turn's end is read. `stopped` is by the user or a parent; `broken-off` by an error, a limit or a crash. */
  ending: 'running' | 'completed' | 'stopped' | 'broken-off'
  /** Of the assistant's newest call or words in it. */
  lastStepSeq?: number
}

/** The `seq` of the first and of the last original message. */
export interface Span {
  first: number
  last: number
}

/** Filled in as its events are read. */
export interface LoggedCompaction {
  id: string
  manual: boolean
  startedAt?: number | undefined
  /** What dsh took as the summary. Absent if the compaction failed, or has not come that far. */
  saved?: Saved
  end?: { time: number | undefined; error: string | undefined }
}

export interface Saved {
  text: string
  replaces: Span | undefined
  /** The reply also held a tool call, which dsh dropped. */
  calledTool: boolean
  /** dsh's own engine wrote it, so its instruction asked for sections. */
  byDshEngine: boolean
  author?: Partial<Route>
  usage?: Usage | undefined
  replacedMessages?: number | undefined
  replacedTokens?: number | undefined
}
