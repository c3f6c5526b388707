/** The test request: what would be left of a main request after a compaction. */
import { isOutput, type MainRequests } from '../../host/main-requests.ts'
import { windowOf } from '../../host/services.ts'
import type { Host } from '../../host/types.ts'
import { blocksOf, entriesOf, userMessage, usesTools } from '../../session/messages.ts'
import { isSystem, tokensOf } from '../../session/size.ts'
import type { Message, Request } from '../../session/types.ts'

/** By this purpose, other plugins can tell a test request from a main request. */
const TEST_PURPOSE = 'overflow-test'
/** A test request this much over the last answered one may itself be refused for its size. */
const TESTABLE_GROWTH = 1.25

const CHECKPOINT = userMessage('test', [{ type: 'text', text: 'The earlier conversation is left out. Go on.' }])

function keepingFrom(request: Request, start: number): Request | undefined {
  const system = request.messages.slice(0, start).filter(isSystem)
  if (start <= system.length) return undefined
  return { ...request, purpose: TEST_PURPOSE, messages: [...system, CHECKPOINT, ...request.messages.slice(start)] }
}

/**
 * It has the same system prompt, tools, cap and effort, and the newest step. It holds all that the route has yet to
 * answer, since the cause may be in there, unless that is over `maxTokens`.
 * @returns undefined if a compaction would remove nothing.
 */
export function testRequest(request: Request, maxTokens: number): Request | undefined {
  const lastReply = request.messages.findLastIndex(({ role }) => role === 'assistant')
  const unanswered = keepingFrom(request, lastReply)
  if (unanswered !== undefined && tokensOf(unanswered) <= maxTokens) return unanswered
  const lastSaid = request.messages.findLastIndex((message) => entriesOf(message)[0]?.kind === 'user')
  return keepingFrom(request, Math.max(lastReply, lastSaid))
}

function withoutResultText(message: Message): Message {
  if (!usesTools(message)) return message
  const content = [{ type: 'text', text: '[left out]' }]
  if (message.role === 'tool') return { ...message, content }
  const blocks = blocksOf(message).map((block) => (block.type === 'tool-result' ? { ...block, content } : block))
  return { ...message, content: blocks }
}

/** Whether a request gets any of a reply. The request is dropped at its first token, and nothing of it is logged. */
async function isAnswered(host: Host, request: Request): Promise<boolean> {
  const stop = new AbortController()
  const signal = request.signal === undefined ? stop.signal : AbortSignal.any([request.signal, stop.signal])
  for await (const chunk of host.llm.stream({ ...request, signal })) {
    if (chunk.type === 'finish') return chunk.reason.failure === undefined
    if (!isOutput(chunk)) continue
    stop.abort()
    return true
  }
  return false
}

/** Sends one test request in a step at most, since it can cost a server its cache. */
export class Tester {
  readonly #host: Host
  readonly #mainRequests: MainRequests
  /** By the step's failed request. */
  readonly #results = new WeakMap<Request, boolean>()

  constructor(host: Host, mainRequests: MainRequests) {
    this.#host = host
    this.#mainRequests = mainRequests
  }

  wasRefused(sessionId: string): boolean {
    const failed = this.#mainRequests.failedInStep(sessionId)
    return failed !== undefined && this.#results.get(failed) === false
  }

  /**
   * Whether the route answers what a compaction would leave of the request that has failed, if there is one.
   * @param overflow - once it is `known`, the newest results can be shortened too, so their length must not fail the test.
   */
  async send(sessionId: string | undefined, overflow: 'known' | 'in-doubt'): Promise<boolean | undefined> {
    const failed = this.#mainRequests.failedInStep(sessionId)
    if (failed === undefined || this.#results.has(failed)) return failed && this.#results.get(failed)
    const last = this.#mainRequests.lastAnswered(sessionId, failed)
    const maxTokens = last ? TESTABLE_GROWTH * tokensOf(last.request) : await windowOf(this.#host, failed)
    const messages = overflow === 'known' ? failed.messages.map(withoutResultText) : failed.messages
    const request = testRequest({ ...failed, messages }, maxTokens ?? Infinity)
    if (request !== undefined) this.#results.set(failed, await isAnswered(this.#host, request))
    return this.#results.get(failed)
  }
}
