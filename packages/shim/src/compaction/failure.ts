/** The classes of failure, and how a provider's error is sorted into one: by code and status first. */
import type { LlmFailure } from '../conversation/types.ts'
import type { ReplyCause } from '../judge/index.ts'
import { excerptOf } from '../text/escape.ts'

/** As the session log and `audit` name it. `paused`: the shim sent nothing, after repeated failures. */
export type Cause = ReplyCause | 'not-smaller' | 'refused' | 'overflow' | 'paused'

/** The part of a request that the evidence points at. It only decides which change is tried first. */
export type Suspect = 'none' | 'ban' | 'cap' | 'effort' | 'images' | 'roles' | 'size' | 'length' | 'time'

export interface Failure {
  kind: 'bad-reply' | 'no-room' | 'too-large' | 'rejected' | 'passing' | 'not-ours'
  cause: Exclude<Cause, 'paused'>
  /** Short and safe to print. */
  excerpt: string
  suspect?: Suspect | undefined
  /** The input or output limit that the provider stated, in tokens. */
  limit?: number | undefined
  /** The provider's own error, and its HTTP status or 0. */
  error?: LlmFailure
  status?: number
  /** It may have had nothing to do with the request, so what follows it has to work twice to be remembered. */
  doubtful?: boolean
}

/** What an error's numbers are compared with. */
export interface Sent {
  tokens: number
  maxTokens: number | undefined
}

const PASSING_CODES = /^(?:SERVER|TIMEOUT|TRANSPORT|RATE_LIMIT|STREAM_CLOSED|(?:MALFORMED|INVALID)_RESPONSE)$/
const REJECTED_CODES = /^(?:INVALID_REQUEST|UNSUPPORTED_(?:CONTENT|OPTION|REASONING_EFFORT))$/
const PASSING_STATUSES = [408, 409, 425, 429, 499]

/** Field names survive translation and rewording, so most of these are field names. */
const SUSPECTS: readonly [Suspect, RegExp][] = [
  ['none', /tool.?choice/i],
  ['ban', /logit.?bias/i],
  ['cap', /max.?(?:completion|output|new)?.?tokens|(?:completion|output) tokens/i],
  ['effort', /reasoning|thinking|effort/i],
  ['images', /image|vision|multimodal/i],
  ['roles', /\broles?\b|alternat|consecutive/i],
  ['size', /\btokens\b|context|length|\bsize|\b(?:long|larg|lang|grand|big)|groß|[长長大]|超[过過出]|길|длин|больш/i],
]

/** The pi-ai adapter gives the status only at the start of the message. */
function statusOf({ status, message }: LlmFailure): number {
  return status ?? Number(/^\D{0,40}\b([45]\d\d)\b/.exec(message)?.[1] ?? 0)
}

/** The numbers in a message that could be counts of tokens, in their order. */
function countsIn(message: string, status: number): number[] {
  const written = message.matchAll(/(?<![\w.-])(?:\d{1,3}(?:,\d{3})+|\d{3,7})(?![\w-]|\.\d| ?(?:ms|sec))/g)
  return Array.from(written, ([digits]) => Number(digits.replaceAll(',', ''))).filter((n) => n >= 256 && n !== status)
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

/** Throttling says "wait". A request that is over the limit by itself never gets through. */
function exceedsRateLimit(counts: readonly number[], { tokens, maxTokens = 0 }: Sent): boolean {
  const [limit = 0, requested = 0] = counts
  return counts.length === 2 && limit < requested && requested > tokens / 2 && requested < 2 * tokens + maxTokens
}

export function classify(error: LlmFailure, sent: Sent): Failure {
  const { code, message } = error
  const status = statusOf(error)
  const counts = countsIn(message, status)
  const named = SUSPECTS.find(([, pattern]) => pattern.test(message))?.[0]
  const failure = (kind: Failure['kind'], cause: Failure['cause'], more: Partial<Failure> = {}): Failure => ({
    kind,
    cause,
    excerpt: excerptOf(message),
    error,
    status,
    ...more,
  })
  const tooLarge = (): Failure => failure('too-large', 'overflow', { limit: statedInputLimit(counts, sent) })
  const rejected = (): Failure => {
    const suspect = named ?? (counts.includes(sent.maxTokens ?? 0) ? 'cap' : undefined)
    return failure('rejected', 'refused', { suspect, limit: counts.length > 0 ? Math.min(...counts) : undefined })
  }

  if (code === 'CONTEXT_WINDOW_EXCEEDED' || status === 413) return tooLarge()
  if (code === 'EMPTY_RESPONSE') return failure('bad-reply', 'empty', { excerpt: '' })
  if (status === 429 && exceedsRateLimit(counts, sent)) return { ...tooLarge(), limit: counts[0] }
  if (status === 429 && /request too large/i.test(message)) return tooLarge()
  // A 403 that is about this request, not the account.
  if (status === 403 && (named === 'none' || /moderat|flagged|content.(?:policy|filter)/i.test(message)))
    return rejected()
  if ([401, 402, 403].includes(status) || code.includes('QUOTA')) return failure('not-ours', 'refused')
  // A local server reports what its chat template refuses as a 500.
  if (status === 500 && named !== undefined && named !== 'size' && named !== 'effort') return rejected()
  if (status >= 500 || PASSING_STATUSES.includes(status) || (status === 0 && PASSING_CODES.test(code))) {
    const timedOut = code === 'TIMEOUT' || [408, 504, 524].includes(status)
    return failure('passing', 'refused', { suspect: timedOut ? 'time' : undefined, doubtful: true })
  }
  // An error that gives the input beside the cap and a limit is about their sum.
  const isSum = new Set(counts).size >= 3 && counts.some((count) => isNear(count, sent.tokens))
  if (status >= 400 || REJECTED_CODES.test(code)) return named === 'size' || isSum ? tooLarge() : rejected()
  // pi-ai has this one code for a reply that ended oddly, such as Gemini's on a call that was forbidden.
  if (code === 'PI_AI_ERROR') return named === 'size' ? tooLarge() : failure('bad-reply', 'refused', { doubtful: true })
  return failure('not-ours', 'refused')
}
