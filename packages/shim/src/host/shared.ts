/** All that the child plugins of one mount have in common. */
import type { Settings } from '../options/config.ts'
import { BoundedMap } from './bounded-map.ts'
import type { Chat } from './chat.ts'
import type { MainRequests } from './main-requests.ts'
import type { Host } from './types.ts'

export interface Shared {
  settings: Settings
  /** What is wrong with the options. */
  problems: readonly string[]
  /** The shim may be mounted several times. This is the mount that serves a session, if any does. */
  ownerOf(sessionId: string | undefined): Shared | undefined
  serves(sessionId: string | undefined): boolean
  chat: Chat
  mainRequests: MainRequests
}

/** A child's state for each session, in memory only. A request that names no session shares its state with no other. */
export function perSession<State>(host: Host, create: () => State): (sessionId: string | undefined) => State {
  const states = new BoundedMap<string, State>()
  host.on('session/disposed', ({ id }) => void states.delete(id), { global: true })
  return (sessionId) => {
    if (sessionId === undefined) return create()
    const state = states.get(sessionId) ?? create()
    states.set(sessionId, state)
    return state
  }
}
