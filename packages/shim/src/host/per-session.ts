import { BoundedMap } from './bounded-map.ts'
import type { Host } from './types.ts'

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
