/** Estimates of a request's size, in dsh's four characters a token. */
import { CHARS_PER_TOKEN } from '../text/fit.ts'
import { entriesOf } from './messages.ts'
import type { Request } from './types.ts'

/** pi-ai keeps this much of the window free, and silently lowers the output cap to what is left. */
export const RESERVED_TOKENS = 4096
/** A role, a label or the framing of a call. */
export const ENTRY_CHARS = 24

/** Leaves out images and past reasoning, which a provider may never see. */
export function tokensOf({ system = '', tools = [], messages }: Request): number {
  let chars = system.length + (tools.length > 0 ? JSON.stringify(tools).length : 0)
  for (const message of messages) for (const { text } of entriesOf(message)) chars += text.length + ENTRY_CHARS
  return Math.ceil(chars / CHARS_PER_TOKEN)
}

/** The output that every adapter allows after this much input. It may be negative. */
export function outputRoom(windowTokens: number | undefined, inputTokens: number): number {
  return (windowTokens ?? Infinity) - RESERVED_TOKENS - inputTokens
}
