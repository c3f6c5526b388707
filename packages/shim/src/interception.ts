/** Which requests the shim takes over, and how it sends its own past its listener. */
import { asksForToolCall } from './checkpoint/judge/expectation.ts'
import type { Chunk, Llm, Request } from './dsh/types.ts'

/** Registered, so that two installed copies of this package know each other's requests. */
const OWN_REQUEST = Symbol.for('dsh-tool-choice.own-request')

/** Runs for every model call in the process, so the common answer comes from two comparisons. */
export function isIntercepted(request: Request): boolean {
  if (request.purpose !== 'compaction' && request.toolChoice !== 'none') return false
  return !(OWN_REQUEST in request) && (request.toolChoice === 'none' || !asksForToolCall(request))
}

/**
 * Marks `request` and sends it. Entering `stream` again runs every other listener on each attempt, which a second
 * `next()` would not.
 */
export function sendOwn(llm: Llm, request: Request): AsyncIterable<Chunk> {
  return llm.stream(Object.assign(request, { [OWN_REQUEST]: true }))
}
