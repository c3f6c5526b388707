/**
 * Tells the shim's own summary requests from dsh's when they come back to its listener. A mark on the request would
 * not do: another plugin may rebuild it field by field and send it again.
 */
import { AsyncLocalStorage } from 'node:async_hooks'
import type { Send } from '../compaction/compact.ts'
import type { Request } from '../conversation/types.ts'
import { collectReply } from './collect.ts'
import type { Llm } from './host.ts'

interface Flight {
  sessionId: string | undefined
  /** The last form in which the request passed by. */
  latest?: Request
}

const flights = new Set<Flight>()
const current = new AsyncLocalStorage<Flight>()

/** By the call chain or, for a plugin that sends from a queue, by the session: dsh compacts one at a time in each. */
export function isInFlight(request: Request): boolean {
  const own = current.getStore()
  if (own !== undefined && flights.has(own)) {
    own.latest = request
    return true
  }
  return [...flights].some(({ sessionId }) => request.sessionId === undefined || sessionId === request.sessionId)
}

export function sender(llm: Llm): Send {
  return async (built, waitMs) => {
    const flight: Flight = { sessionId: built.sessionId }
    flights.add(flight)
    try {
      const { request, reply } = await current.run(flight, () => collectReply(llm, built, waitMs))
      return { sent: flight.latest ?? request, reply }
    } finally {
      flights.delete(flight)
    }
  }
}
