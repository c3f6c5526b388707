/** What the shim keeps in memory, within a bound. */
import type { Host } from './types.ts'

/** A map that forgets its least recently written entry once it is full. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  readonly #capacity: number

  constructor(capacity = 1000) {
    super()
    this.#capacity = capacity
  }

  override set(key: Key, value: Value): this {
    this.delete(key)
    if (this.size >= this.#capacity) this.delete(this.keys().next().value as Key)
    return super.set(key, value)
  }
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
