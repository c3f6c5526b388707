/** Sends one request and holds its reply back. */
import { setTimeout as sleep } from 'node:timers/promises'
import { ReplyAssembler, type StreamedReply } from './assembler.ts'
import { THROWN } from './failure.ts'
import type { Chunk, Finish, Request } from '../../session/types.ts'
import type { Llm } from '../../host/types.ts'

/** A call is short and its usage comes right behind it, so a doomed stream gets this long to report what it cost. */
const USAGE_GRACE_MS = 50
/** Ends that wait when chunks come so fast that no timer gets to run. */
const USAGE_GRACE_CHUNKS = 200

const CANCELLED: Finish = { kind: 'aborted', failure: { code: 'ABORTED', message: 'compaction was cancelled' } }

export interface Exchange {
  /** The object that dsh's listeners saw. One of them may have changed it in place. */
  request: Request
  reply: StreamedReply
}

/**
 * Returns promptly once the caller cancels or the reply is doomed, even if the adapter ignores its signal. Entering
 * `stream` again runs every other listener on each attempt, which a second `next()` would not.
 */
export async function collectReply(llm: Llm, built: Request, waitMs: number): Promise<Exchange> {
  // The wait only rejects when the caller cancels, which the next line answers.
  if (waitMs > 0) await sleep(waitMs, undefined, { signal: built.signal }).catch(() => {})
  if (built.signal?.aborted) return { request: built, reply: { content: [], finish: CANCELLED } }
  const assembler = new ReplyAssembler(built.maxTokens)
  const stop = new AbortController()
  const signal = built.signal === undefined ? stop.signal : AbortSignal.any([built.signal, stop.signal])
  const stopped = new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }))
  const request = { ...built, messages: [...built.messages], signal }
  let grace: NodeJS.Timeout | undefined

  const read = async (): Promise<void> => {
    let graceChunks = USAGE_GRACE_CHUNKS
    for await (const chunk of llm.stream(request)) {
      if (signal.aborted) return
      assembler.push(chunk)
      if (!assembler.doomed) continue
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
  return { request, reply: built.signal?.aborted ? { ...assembler.reply, finish: CANCELLED } : assembler.reply }
}

export function isOutput({ type }: Chunk): boolean {
  return type !== 'usage' && type !== 'block-start' && type !== 'finish'
}

/** Whether a request gets any of a reply. It is dropped at its first token, and nothing of it is logged. */
export async function isAnswered(llm: Llm, request: Request): Promise<boolean> {
  const stop = new AbortController()
  const signal = request.signal === undefined ? stop.signal : AbortSignal.any([request.signal, stop.signal])
  for await (const chunk of llm.stream({ ...request, signal })) {
    if (chunk.type === 'finish') return chunk.reason.failure === undefined
    if (!isOutput(chunk)) continue
    stop.abort()
    return true
  }
  return false
}
