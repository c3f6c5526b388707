/**
 * Tells the shim's own summary requests from others when they come back to its listener. Another plugin may rebuild
 * one and send it again, so any of three things counts: the id of its closing message, its signal, or the call chain.
 */
import { AsyncLocalStorage } from 'node:async_hooks'
import type { Llm } from '../../../host/types.ts'
import type { Request } from '../../../session/types.ts'
import type { StreamedReply } from './assembler.ts'
import { collectReply } from './send.ts'

interface OwnRequest {
  /** No message id reaches a provider. */
  messageId: string
  sessionId: string | undefined
  callerSignal: AbortSignal | undefined
  /** The last form in which the request passed by. */
  latest?: Request
}

const underWay = new Set<OwnRequest>()
const callChain = new AsyncLocalStorage<OwnRequest>()

function isFormOf(own: OwnRequest, request: Request): boolean {
  if (request.messages.some(({ id }) => id === own.messageId)) return true
  if (request.signal !== undefined && request.signal === own.latest?.signal) return true
  // A plugin's queue can carry our call chain over to another session's request.
  const isSameSession = request.sessionId === undefined || request.sessionId === own.sessionId
  return callChain.getStore() === own && isSameSession
}

export function isOwnRequest(request: Request): boolean {
  const own = [...underWay].find((each) => isFormOf(each, request))
  if (own !== undefined) own.latest = request
  return own !== undefined
}

/** For one of the shim's own requests, the signal of the summary request that it serves. */
export function callerSignalOf(request: Request): AbortSignal | undefined {
  return [...underWay].find((own) => isFormOf(own, request))?.callerSignal
}

export async function sendOwnRequest(llm: Llm, built: Request): Promise<{ sent: Request; reply: StreamedReply }> {
  const own: OwnRequest = { messageId: crypto.randomUUID(), sessionId: built.sessionId, callerSignal: built.signal }
  const closing = built.messages.slice(-1).map((message) => ({ ...message, id: own.messageId }))
  const marked = { ...built, messages: [...built.messages.slice(0, -1), ...closing] }
  underWay.add(own)
  try {
    const { sent, reply } = await callChain.run(own, () => collectReply(llm, marked))
    return { sent: own.latest ?? sent, reply }
  } finally {
    underWay.delete(own)
    // While it is enabled, Node 22 pays for it at every promise of dsh's.
    if (underWay.size === 0) callChain.disable()
  }
}
