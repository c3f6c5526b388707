/**
 * Whether a main request failed for its size. Providers word their errors freely, under any status, so the wording is
 * never asked: the request must be the largest yet, fail, have its test request answered, and fail again.
 */
import { blocksOf, entriesOf, userMessage, usesTools } from '../conversation/messages.ts'
import { outputRoom, RESERVED_TOKENS, tokensOf } from '../conversation/size.ts'
import type { LlmFailure, Message, Request, Usage } from '../conversation/types.ts'
import { inputTokens } from '../conversation/usage.ts'
import { isAlike, isOnlyThrottling, OVERFLOW } from './failure.ts'
import type { Reading } from './gauge.ts'

/** A reply that is cut this short is of no use to anybody. */
const STUMP_TOKENS = 50
/** Where dsh retries without end, the test request goes after this many retries. */
const ENDLESS_RETRIES = 5
/** A test request this much over all that the route has answered may itself be refused for its size. */
const TESTABLE_GROWTH = 1.25

const CHECKPOINT = userMessage('test', [{ type: 'text', text: 'The earlier conversation is left out. Go on.' }])

/**
 * What would be left of `request` after a compaction: the same system prompt, tools, cap and effort, and the newest
 * step. It holds all that the route has yet to answer, since the cause may be in there, unless that is over `maxTokens`.
 * Undefined if a compaction would remove nothing.
 */
export function testRequest(request: Request, maxTokens: number): Request | undefined {
  const { messages } = request
  const from = (start: number): Request | undefined => {
    const system = messages.slice(0, start).filter(({ role }) => role === 'system')
    return start > system.length
      ? { ...request, messages: [...system, CHECKPOINT, ...messages.slice(start)] }
      : undefined
  }
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant')
  const lastSaid = messages.findLastIndex((message) => entriesOf(message)[0]?.kind === 'user')
  const unanswered = from(lastReply)
  return unanswered && tokensOf(unanswered) <= maxTokens ? unanswered : from(Math.max(lastReply, lastSaid))
}

/** Once an overflow is known, the newest results can be shortened too, so their length must not fail the test. */
function withShortResults(request: Request): Request {
  const content = [{ type: 'text', text: '[left out]' }]
  const shorten = (message: Message): Message =>
    message.role === 'tool'
      ? { ...message, content }
      : {
          ...message,
          content: blocksOf(message).map((block) => (block.type === 'tool-result' ? { ...block, content } : block)),
        }
  return { ...request, messages: request.messages.map((message) => (usesTools(message) ? shorten(message) : message)) }
}

/** Whether the window cut a reply short, and not a cap. No overflow error would ever come. */
export function cutByWindow(request: Request, usage: Usage | undefined, windowTokens: number): boolean {
  const written = usage?.outputTokens ?? 0
  if (written >= Math.min(RESERVED_TOKENS, 0.9 * (request.maxTokens ?? Infinity))) return false
  // A cap is a round number. What a window leaves is not.
  if (written >= STUMP_TOKENS && (written % 50 === 0 || written % 128 === 0)) return false
  const [estimate, counted] = [tokensOf(request), usage ? inputTokens(usage) : 0]
  // The server's own window is a round number too, and may be smaller than the declared one.
  const filledTheServer = counted > estimate / 2 && (counted + written + 1) % 1024 <= 2
  // pi-ai lowers the cap by an estimate of its own, of up to 3.5 characters a token.
  return filledTheServer || written >= outputRoom(windowTokens, Math.max(1.15 * estimate, counted))
}

/** The failures of one step's main request, and what they have proved. */
export class Inquiry {
  #failed: { request: Request; count: number; testableTokens: number; suspect: boolean } | undefined
  #tested: { answered: boolean; after: LlmFailure | undefined } | undefined
  #proved: LlmFailure | undefined
  #compacted = false
  #recovering = false

  /** The provider's own error, once it has proved to be an overflow. */
  get proved(): LlmFailure | undefined {
    return this.#proved
  }

  /** The route has refused even the test request, so no compaction would help. */
  get hopeless(): boolean {
    return this.#tested?.answered === false
  }

  /** dsh is recovering from an overflow, so a compaction now is the task's last chance. */
  get lastChance(): boolean {
    return this.#recovering
  }

  /** Takes an error of the main request, and says whether it completes the evidence of an overflow. */
  failed(request: Request, failure: LlmFailure, last: Reading | undefined, windowTokens: number): boolean {
    const tokens = tokensOf(request)
    const sent = { tokens: tokens * (last?.density ?? 1), maxTokens: request.maxTokens }
    const suspect = tokens > (last?.largest ?? 0) && failure.code !== OVERFLOW && !isOnlyThrottling(failure, sent)
    const testableTokens = last ? TESTABLE_GROWTH * last.largest : windowTokens
    this.#failed = { request, count: (this.#failed?.count ?? 0) + 1, testableTokens, suspect }
    const { answered, after } = this.#tested ?? {}
    if (!suspect || !answered || !after || !isAlike(after, failure) || this.#compacted) return false
    this.#proved = failure
    return true
  }

  /** Takes a reply that the window cut short. Where compacting did not help, it stands, unless it is a stump. */
  cutShort(request: Request, usage: Usage | undefined, windowTokens: number): boolean {
    this.#failed = { request, count: 1, testableTokens: windowTokens, suspect: false }
    return !this.#compacted || (usage?.outputTokens ?? 0) < STUMP_TOKENS
  }

  /** Whether the test request is due. It comes after dsh's own retries, and once a step: it can cost a server its cache. */
  needsTest(dsh: 'gave-up' | 'retries' | 'retries-for-ever'): boolean {
    if (!this.#failed?.suspect || this.#tested) return false
    return dsh === 'gave-up' || (dsh === 'retries-for-ever' && this.#failed.count > ENDLESS_RETRIES)
  }

  /**
   * Whether the route answers what a compaction would leave. Undefined where there is no test request.
   * @param after - the error that is in doubt. Without one, the overflow is known.
   */
  async test(isAnswered: (request: Request) => Promise<boolean>, after?: LlmFailure): Promise<boolean | undefined> {
    const failed = this.#failed
    const request =
      failed && testRequest(after ? failed.request : withShortResults(failed.request), failed.testableTokens)
    if (request) this.#tested ??= { answered: await isAnswered(request), after }
    return this.#tested?.answered
  }

  async recover<Action>(byDsh: () => Promise<Action>): Promise<Action> {
    this.#compacted = this.#recovering = true
    try {
      return await byDsh()
    } finally {
      this.#recovering = false
    }
  }

  /** The step is over. */
  close(): void {
    this.#failed = this.#tested = this.#proved = undefined
    this.#compacted = false
  }
}
