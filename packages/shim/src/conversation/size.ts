/** Estimates of a request's size, in dsh's four characters a token. */
import { CHARS_PER_TOKEN } from '../text/fit.ts'
import { entriesOf } from './messages.ts'
import type { Request } from './types.ts'

/** pi-ai keeps this much of the window free, and silently lowers the output cap to what is left. */
export const RESERVED_TOKENS = 4096
/** A role, a label or the framing of a call. */
export const ENTRY_CHARS = 24
/** The most that a provider is believed to add of its own, and to count for an image or a file. */
const [HIDDEN_PROMPT_TOKENS, ATTACHMENT_TOKENS] = [4000, 50_000]
const PADDING = /[\s\p{P}\p{S}]{4,}/gu

/** Leaves out images and past reasoning, which a provider may never see. */
export function tokensOf({ system = '', tools = [], messages }: Request): number {
  let chars = system.length + (tools.length > 0 ? JSON.stringify(tools).length : 0)
  for (const message of messages) for (const { text } of entriesOf(message)) chars += text.length + ENTRY_CHARS
  return Math.ceil(chars / CHARS_PER_TOKEN)
}

/** Without padding, of which a tokenizer makes one token however long it is. */
export function leastTokensOf(request: Request): number {
  const texts = request.messages.flatMap(entriesOf).map(({ text }) => text)
  const padding = texts.reduce((total, text) => total + text.length - text.replace(PADDING, ' ').length, 0)
  return tokensOf(request) - Math.floor(padding / CHARS_PER_TOKEN)
}

/** No tokenizer makes more than a token of a byte. Over a window that held the request, even half of that is suspect. */
export function mostTokensOf({ system, tools, messages }: Request, windowTokens: number): number {
  const bytes = Buffer.byteLength(JSON.stringify([system, tools, messages.map(({ content }) => content)]))
  const attachments = messages.flatMap(entriesOf).flatMap((entry) => entry.attachments).length
  return (
    Math.min(1.25 * bytes + HIDDEN_PROMPT_TOKENS, Math.max(windowTokens, bytes / 2)) + attachments * ATTACHMENT_TOKENS
  )
}

/** The output that every adapter allows after this much input. It may be negative. */
export function outputRoom(windowTokens: number | undefined, inputTokens: number): number {
  return (windowTokens ?? Infinity) - RESERVED_TOKENS - inputTokens
}
