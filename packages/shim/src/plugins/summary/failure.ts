/** The classes of failure, and how a provider's error is sorted into one: by code, status and numbers, never by words. */
import { isAbsurd, tokensOf } from '../../session/size.ts'
import type { Finish, LlmFailure, Request, Usage } from '../../session/types.ts'
import { inputTokens } from '../../session/usage.ts'
import type { ReplyCause } from '../../judge/index.ts'
import { excerptOf } from '../../text/escape.ts'
import { bytesWithin } from '../../text/tokens.ts'

export const OVERFLOW = 'CONTEXT_WINDOW_EXCEEDED'
/** Our code for an error that another plugin threw. */
export const THROWN = 'PLUGIN_ERROR'

/** Why the shim sent nothing: `paused` is after repeated failures, and `postponed` stands only in stored logs. */
export type Skip = 'paused' | 'postponed'

/** As the session log and `audit` name it. */
export type Cause = ReplyCause | 'not-smaller' | 'refused' | 'overflow' | Skip

/** The part of a request that is the likely cause. It only decides which change is tried first. */
export type Suspect = 'none' | 'ban' | 'cap' | 'effort' | 'images' | 'roles' | 'size' | 'length' | 'time'

export interface Failure {
  /** `denied`: the account may not make this request. `not-ours`: it may make none, or dsh recovers by itself. */
  kind: 'bad-reply' | 'no-room' | 'too-large' | 'rejected' | 'denied' | 'passing' | 'not-ours'
  cause: Exclude<Cause, Skip>
  /** Short and safe to print. */
  excerpt: string
  suspect?: Suspect | undefined
  /** The input or output limit that the provider stated, in tokens. */
  limit?: number | undefined
  /** How long the provider asked us to wait. */
  delayMs?: number | undefined
  /** The provider's own error, and its HTTP status or 0. */
  error?: LlmFailure
  status?: number
}

/** What an error is compared with. */
export interface Sent {
  tokens: number
  maxTokens: number | undefined
  /** How this route has just proved to refuse a main request of about this size. */
  overflow?: LlmFailure | undefined
}

/** With no status, each is a fault of the connection or an error event inside the stream. */
const PASSING_CODES =
  /^(?:SERVER|TIMEOUT|TRANSPORT|RATE_LIMIT|QUOTA|PI_AI_ERROR|PLUGIN_ERROR|STREAM_CLOSED|(?:MALFORMED|INVALID)_RESPONSE)$/
const REJECTED_CODES = /^(?:INVALID_REQUEST|UNSUPPORTED_(?:CONTENT|OPTION|REASONING_EFFORT))$/
const PASSING_STATUSES = [408, 409, 425, 429, 499]

/** Field names, which survive translation and rewording. */
const SUSPECTS: readonly [Suspect, RegExp][] = [
  ['none', /tool.?choice/i],
  ['ban', /logit.?bias/i],
  ['cap', /max.?(?:completion|output|new)?.?tokens|(?:completion|output) tokens/i],
  ['effort', /reasoning|thinking|effort/i],
  ['images', /image|vision|multimodal/i],
  ['roles', /\broles?\b|alternat|consecutive/i],
]
const COUNTS_CHARACTERS = /character|\bchars?\b|\bstring|\bbytes?\b|字符|字节/i

/** The pi-ai adapter gives the status only at the start of the message. */
function statusOf({ status, message }: LlmFailure): number {
  return status ?? Number(/^\D{0,40}\b([45]\d\d)\b/.exec(message)?.[1] ?? 0)
}

/** The pi-ai adapter drops `Retry-After`, but many providers say it in the message too. */
function delayOf({ providerRetryAfterMs, message }: LlmFailure): number | undefined {
  const seconds = /(?<![\w.])(\d{1,3}(?:\.\d+)?) ?(?:s\b|sec|秒)/.exec(message)?.[1]
  return providerRetryAfterMs ?? (seconds === undefined ? undefined : 1000 * Number(seconds))
}

/** The numbers in a message that could be sizes, in their order and in tokens. */
function countsIn(error: LlmFailure): number[] {
  const { message } = error
  const unit = COUNTS_CHARACTERS.test(message) && !/token/i.test(message) ? bytesWithin(1) : 1
  const written = message.matchAll(/(?<![\w.-])(?:\d{1,3}(?:,\d{3})+|\d{3,7})(?![\w-]|\.\d| ?(?:ms|sec))/g)
  const numbers = Array.from(written, ([digits]) => Number(digits.replaceAll(',', '')))
  return numbers.filter((number) => number >= 256 && number !== statusOf(error)).map((number) => number / unit)
}

const isNear = (count: number, size: number): boolean => Math.abs(count - size) < 0.3 * size

/** A refusal for size names the limit, and may name the input, the cap and their sum beside it. */
function statedInputLimit(counts: readonly number[], { tokens, maxTokens = 0 }: Sent): number | undefined {
  const left = new Set(counts.filter((count) => count >= 1000 && count !== maxTokens && count < 2 * tokens + maxTokens))
  for (const size of [tokens, tokens + maxTokens]) {
    const [nearest = 0] = [...left].sort((a, b) => Math.abs(a - size) - Math.abs(b - size))
    if (left.size > 1 && isNear(nearest, size)) left.delete(nearest)
  }
  return left.size > 0 ? Math.min(...left) : undefined
}

/** The message gives a limit, and then the size of this very request, which is over it by itself. */
function statesExcess(counts: readonly number[], { tokens, maxTokens = 0 }: Sent): boolean {
  const [limit = 0, requested = 0] = counts
  const isThisRequest = requested !== maxTokens && requested > tokens / 2 && requested < 2 * tokens + maxTokens
  return counts.length === 2 && limit < requested && isThisRequest
}

/** The message gives the input beside the cap and a limit, so it is about their sum. */
function statesSum(counts: readonly number[], { tokens, maxTokens = 0 }: Sent): boolean {
  return new Set(counts).size >= 3 && counts.includes(maxTokens) && counts.some((count) => isNear(count, tokens))
}

/** Equal for two refusals that differ only in their counts and ids. */
export function errorKey(error: LlmFailure): string {
  const words = error.message.slice(0, 500).split(/([\w-]+)/)
  return `${statusOf(error)} ${words.filter((word) => !/\d/.test(word)).join('')}`
}

/** Throttling lets a small request through where a large one must wait. */
export function isThrottling(error: LlmFailure): boolean {
  return statusOf(error) === 429 || error.code === 'QUOTA' || error.code === 'RATE_LIMIT'
}

/** pi-ai takes a finished reply for an overflow when the reported input is over the window, however absurd that is. */
export function withoutFalseOverflow(
  finish: Finish,
  request: Request,
  usage: Usage | undefined,
  windowTokens: number,
): Finish {
  if (finish.failure?.code !== OVERFLOW || !usage?.outputTokens) return finish
  const estimated = tokensOf(request)
  return estimated < windowTokens && isAbsurd(inputTokens(usage), estimated) ? { kind: 'stop' } : finish
}

function kindOf(error: LlmFailure, counts: readonly number[], sent: Sent): Failure['kind'] {
  const { code } = error
  const status = statusOf(error)
  if (code === OVERFLOW || status === 413 || (sent.overflow && errorKey(error) === errorKey(sent.overflow)))
    return 'too-large'
  if (status < 500 && (statesExcess(counts, sent) || (status !== 429 && statesSum(counts, sent)))) return 'too-large'
  if (status >= 500 || PASSING_STATUSES.includes(status) || (status === 0 && PASSING_CODES.test(code))) return 'passing'
  if (status === 402 || status === 403) return 'denied'
  return status !== 401 && (status >= 400 || REJECTED_CODES.test(code)) ? 'rejected' : 'not-ours'
}

export function classify(error: LlmFailure, sent: Sent): Failure {
  const { code, message } = error
  const [status, counts] = [statusOf(error), countsIn(error)]
  if (code === 'EMPTY_RESPONSE') return { kind: 'bad-reply', cause: 'empty', excerpt: '', error, status }
  const kind = kindOf(error, counts, sent)
  const known = { kind, excerpt: excerptOf(message), error, status }
  if (kind === 'too-large') return { ...known, cause: 'overflow', limit: statedInputLimit(counts, sent) }

  const timedOut = code === 'TIMEOUT' || [408, 504, 524].includes(status)
  const named = SUSPECTS.find(([, pattern]) => pattern.test(message))?.[0]
  const suspect = timedOut ? 'time' : (named ?? (counts.includes(sent.maxTokens ?? 0) ? 'cap' : undefined))
  const limit = counts.length > 0 ? Math.min(...counts) : undefined
  return { ...known, cause: 'refused', suspect, limit, delayMs: delayOf(error) }
}
