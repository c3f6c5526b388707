/** All that the children of one mount have in common. */
import type { Settings } from '../options/config.ts'
import type { Chat } from './chat.ts'
import type { Dispatcher } from './dispatcher.ts'
import type { MainRequests } from './main-requests.ts'

export interface Shared {
  settings: Settings
  /** What is wrong with the options. */
  problems: readonly string[]
  /** The shim may be mounted several times. This is the mount that serves a session, if any does. */
  ownerOf(sessionId: string | undefined): Shared | undefined
  dispatcher: Dispatcher
  chat: Chat
  mainRequests: MainRequests
}
