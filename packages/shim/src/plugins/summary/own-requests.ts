/**
 * Tells the shim's own summary requests from others when they come back to its listener. Another plugin may rebuild
 * one and send it again, so any of three things counts: the id of its closing message, its signal, or the call chain.
 */
import { AsyncLocalStorage } from 'node:async_hooks'
import type { Send } from './loop.ts'
import type { Request } from '../../session/types.ts'
import { collectReply } from './send.ts'
import type { Llm } from '../../host/types.ts'

interface Flight {
  /** No message id reaches a provider. */
  messageId: string
  sessionId: string | undefined
  /** The last form in which the request passed by. */
  latest?: Request
}

const flights = new Set<Flight>()
const current = new AsyncLocalStorage<Flight>()

function isFormOf(flight: Flight, request: Request): boolean {
  if (request.messages.some(({ id }) => id === flight.messageId)) return true
  if (request.signal !== undefined && request.signal === flight.latest?.signal) return true
  // A plugin's queue can carry our call chain over to another session's request.
  const isSameSession = request.sessionId === undefined || request.sessionId === flight.sessionId
  return current.getStore() === flight && isSameSession
}

export function isInFlight(request: Request): boolean {
  const flight = [...flights].find((each) => isFormOf(each, request))
  if (flight !== undefined) flight.latest = request
  return flight !== undefined
}

export function sender(llm: Llm): Send {
  return async (built, waitMs) => {
    const flight: Flight = { messageId: crypto.randomUUID(), sessionId: built.sessionId }
    const closing = built.messages.slice(-1).map((message) => ({ ...message, id: flight.messageId }))
    const marked = { ...built, messages: [...built.messages.slice(0, -1), ...closing] }
    flights.add(flight)
    try {
      const { request, reply } = await current.run(flight, () => collectReply(llm, marked, waitMs))
      return { sent: flight.latest ?? request, reply }
    } finally {
      flights.delete(flight)
    }
  }
}
