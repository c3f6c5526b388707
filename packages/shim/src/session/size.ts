/** The size of a request, by our own estimate and by the provider's count. */
import { fewestTokensIn, tokensIn } from '../text/tokens.ts'
import { entriesOf } from './messages.ts'
import type { Message, Request, Usage } from './types.ts'

/** pi-ai keeps this much of the window free, and silently lowers the output cap to what is left. */
export const RESERVED_TOKENS = 4096
/** pi-ai works that out by an estimate of its own, which is up to this much over ours. */
export const ADAPTER_MARGIN = 1.15
/** A role, a label or the framing of a call. */
const ENTRY_TOKENS = 6
/**
 * A count of more than this many times our estimate is not acted on. It is just under two, since some gateways count
 * cached tokens twice. Where so dense a count is true, the provider's own overflow comes in the end.
 */
const ABSURD_RATIO = 1.75

type Prompt = Pick<Request, 'system' | 'tools' | 'messages'>

/** dsh freezes its messages and tools, and sends the same objects at every step. */
const estimates = new WeakMap<object, number>()

function remembered(part: object, estimate: () => number): number {
  if (!Object.isFrozen(part)) return estimate()
  const tokens = estimates.get(part) ?? estimate()
  estimates.set(part, tokens)
  return tokens
}

function countIn(message: Message, count: (text: string) => number): number {
  return entriesOf(message).reduce((total, { text }) => total + count(text) + ENTRY_TOKENS, 0)
}

/** Leaves out images and past reasoning, which a provider may never see. */
export function tokensOf({ system = '', tools = [], messages }: Prompt): number {
  let tokens = tokensIn(system)
  if (tools.length > 0) tokens += remembered(tools, () => tokensIn(JSON.stringify(tools)))
  for (const message of messages) tokens += remembered(message, () => countIn(message, tokensIn))
  return Math.ceil(tokens)
}

export function fewestTokensOf({ system = '', tools = [], messages }: Prompt): number {
  let tokens = fewestTokensIn(system + JSON.stringify(tools))
  for (const message of messages) tokens += countIn(message, fewestTokensIn)
  return Math.ceil(tokens)
}

export function isAbsurd(countedTokens: number, estimatedTokens: number): boolean {
  return countedTokens > ABSURD_RATIO * estimatedTokens
}

/** The provider's count of a request, unless that is absurd, missing or below our estimate. */
export function believedTokensOf(prompt: Prompt, usage: Usage | undefined): number {
  const estimated = tokensOf(prompt)
  const counted = usage === undefined ? 0 : inputTokens(usage)
  return isAbsurd(counted, estimated) ? estimated : Math.max(counted, estimated)
}

/** The output that every adapter allows after this much input. It may be negative. */
export function outputRoom(windowTokens: number | undefined, promptTokens: number): number {
  return (windowTokens ?? Infinity) - RESERVED_TOKENS - promptTokens
}

export const isSystem = ({ role }: Message): boolean => role === 'system'

/** Undefined if no attempt reported usage. A count that none reported stays absent. */
export function totalUsage(usages: readonly (Usage | undefined)[]): Usage | undefined {
  const reported = usages.filter((usage) => usage !== undefined)
  if (reported.length === 0) return undefined
  const total: Usage & Record<string, number> = { inputTokens: 0, outputTokens: 0 }
  for (const [field, count] of reported.flatMap((usage) => Object.entries(usage))) {
    if (Number.isFinite(count)) total[field] = (total[field] ?? 0) + count
  }
  return total
}

export function uncachedTokens(usage: Usage): number {
  return usage.inputTokens + (usage.cacheWriteTokens ?? 0)
}

export function cachedTokens(usage: Usage): number {
  return usage.cacheReadTokens ?? 0
}

export const inputTokens = (usage: Usage): number => uncachedTokens(usage) + cachedTokens(usage)
