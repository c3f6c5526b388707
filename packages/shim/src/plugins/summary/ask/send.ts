/**
 * Sends the shim's own summary requests, holds their replies back, and knows them when they come back to its listener.
 * Another plugin may rebuild one and send it again, so any of three things counts: the id of its closing message, its
 * signal, or the call chain.
 */
import { AsyncLocalStorage } from 'node:async_hooks'
import type { Llm } from '../../../host/types.ts'
import type { Chunk, Finish, Request } from '../../../session/types.ts'
import { THROWN } from '../failure.ts'
import { ReplyAssembler, type StreamedReply } from './assembler.ts'

/** A call is short and its usage comes right behind it, so a failed reply gets this long to report what it cost. */
const USAGE_GRACE_MS = 50
/** Ends that wait when chunks come so fast that no timer gets to run. */
const USAGE_GRACE_CHUNKS = 200

const CANCELLED: Finish = { kind: 'aborted', failure: { code: 'ABORTED', message: 'compaction was cancelled' } }

/**
 * Returns promptly once the caller cancels or the reply can be no summary, even if the adapter ignores its signal.
 * Entering `stream` again runs every other listener on each attempt, which a second `next()` would not.
 * @returns `sent`, the object that dsh's listeners saw. One of them may have changed it in place.
 */
export async function collectReply(llm: Llm, built: Request): Promise<{ sent: Request; reply: StreamedReply }> {
  if (built.signal?.aborted) return { sent: built, reply: { content: [], finish: CANCELLED } }
  const assembler = new ReplyAssembler(built.maxTokens)
  const stop = new AbortController()
  const signal = built.signal === undefined ? stop.signal : AbortSignal.any([built.signal, stop.signal])
  const stopped = new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }))
  const sent = { ...built, messages: [...built.messages], signal }
  let grace: NodeJS.Timeout | undefined

  const read = async (): Promise<void> => {
    let graceChunks = USAGE_GRACE_CHUNKS
    for await (const chunk of llm.stream(sent)) {
      if (signal.aborted) return
      assembler.push(chunk)
      if (!assembler.hasFailed) continue
      if (graceChunks-- === 0) return stop.abort()
      grace ??= setTimeout(() => stop.abort(), USAGE_GRACE_MS)
    }
  }

  try {
    await Promise.race([read(), stopped])
  } catch (error) {
    // dsh turns an adapter's errors into a finish, so this one is another plugin's.
    assembler.push({ type: 'finish', reason: { kind: 'error', failure: { code: THROWN, message: String(error) } } })
  } finally {
    clearTimeout(grace)
    stop.abort()
  }
  return { sent, reply: built.signal?.aborted ? { ...assembler.reply, finish: CANCELLED } : assembler.reply }
}

export function* replay({ content, usage, finish }: StreamedReply): Generator<Chunk> {
  for (const [index, block] of content.entries()) {
    yield { type: 'block-start', index, blockType: block.type }
    if (block.type === 'text') yield { type: 'text-delta', index, text: block.text ?? '' }
    if (block.type === 'reasoning') yield { type: 'reasoning-delta', index, text: block.text ?? '' }
    yield { type: 'block-end', index, block }
  }
  if (usage !== undefined) yield { type: 'usage', usage }
  yield { type: 'finish', reason: finish }
}

interface OwnRequest {
  /** The id of the closing message, which no provider sees. */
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
