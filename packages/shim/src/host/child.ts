/** What a child gets, and what it returns. */
import type { Settings } from '../options/config.ts'
import type { Chunk, LogEvent, Message, Request } from '../session/types.ts'
import type { Chat } from './chat.ts'
import type { MainRequests } from './main-requests.ts'
import type { Action, Agent, CommandResult, RequestError, Session, Step } from './types.ts'

/** One child's share of the answer to `/compaction`. */
export interface StatusPart {
  /** The first line of the answer gives the most urgent. */
  advice?: { about: 'loss' | 'failure' | 'crowding' | 'option' | 'early' | 'cut'; text: string }
  lines: string[]
}

/** The dispatcher keeps a fault in any of these from dsh, except in those that wrap a part of dsh. */
export interface Hooks {
  /** Before dsh looks whether to compact. */
  beforeStep?(step: Step): Promise<void>
  /** After dsh has compacted, if it did. These go ahead of the step's own messages. */
  messagesForStep?(agent: Agent): Promise<Message[]>
  /** Wraps dsh's request for a summary. */
  summary?(request: Request, next: () => AsyncIterable<Chunk>): AsyncIterable<Chunk>
  /** Wraps the reply to a main request. */
  mainReply?(request: Request, reply: AsyncIterable<Chunk>): AsyncIterable<Chunk>
  /** Wraps dsh's recovery from a main request that failed. */
  requestError?(error: RequestError, next: () => Promise<Action>): Promise<Action>
  event?(session: Session, event: LogEvent): void | Promise<void>
  status?(agent: Agent): Promise<StatusPart>
  /** Undefined for input that is another child's. */
  subcommand?(agent: Agent, input: string): Promise<CommandResult | undefined>
}

export interface Dispatcher {
  hooksFor(sessionId: string | undefined): Hooks[]
  /** @returns a line for each child that is off. */
  checkNeeds(agent: Agent): string[]
}

/** All that the children of one mount have in common. */
export interface Shared {
  settings: Settings
  problems: readonly string[]
  /** The shim may be mounted several times. This is the mount that serves a session, if any does. */
  ownerOf(sessionId: string | undefined): Shared | undefined
  /** Set once the children are made. */
  dispatcher?: Dispatcher
  chat: Chat
  mainRequests: MainRequests
}
