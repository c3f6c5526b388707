/** The test request: what would be left of a main request after a compaction. */
import { blocksOf, entriesOf, userMessage, usesTools } from './messages.ts'
import { isSystem, tokensOf } from './size.ts'
import type { Message, Request } from './types.ts'

/** By this, other plugins can tell it from a main request. */
export const TEST_PURPOSE = 'overflow-test'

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

/** Once an overflow is known, the newest results can be shortened too, so their length must not fail the test. */
export function withShortResults(request: Request): Request {
  return { ...request, messages: request.messages.map(withoutResultText) }
}
