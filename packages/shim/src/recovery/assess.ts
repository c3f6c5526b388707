/** Reads the outcome of one attempt, from the provider's error or the judge's verdict. */
import { excerptOf } from '../escape.ts'
import type { Expectation } from '../checkpoint/judge/expectation.ts'
import { judge, type ReplyCause } from '../checkpoint/judge/index.ts'
import { textOf } from '../dsh/shapes.ts'
import type { StreamedReply } from '../reply/assembler.ts'
import type { Block, Failure, Request } from '../dsh/types.ts'

export interface Setback {
  cause: ReplyCause | 'refused' | 'overflow'
  excerpt: string
  /** How the output ran out: at the cap that was asked for, or well short of it because the window is full. */
  cutOff?: 'at-cap' | 'clamped'
  /** The provider's error names the output cap, which counts toward the window on some servers. */
  blamesCap?: boolean
  /** The provider's error was a 5xx, which says nothing about the request's size. */
  serverFault?: boolean
}

export type Outcome =
  | { kind: 'summary'; content: Block[] }
  | { kind: 'setback'; setback: Setback }
  /** No other request would do better, so dsh gets the failure as it is. */
  | { kind: 'not-ours' }

const ACCOUNT_CODES = new Set(['AUTH', 'QUOTA', 'RATE_LIMIT', 'MISSING_CREDENTIAL', 'INVALID_CREDENTIAL'])
const ACCOUNT_STATUSES = new Set([401, 402, 429])
/** The request never got an answer. With an HTTP status, the adapter only guessed one of these from the wording. */
const UNDELIVERED_CODES = new Set([
  'ABORTED',
  'NO_ADAPTER',
  'STREAM_CLOSED',
  'TIMEOUT',
  'TRANSPORT',
  'UNKNOWN_MODEL',
  'UNSUPPORTED_CONTENT',
])
const OVERFLOW_WORDING =
  /context[\s_-](?:length|window|size)|too (?:long|large)|too many (?:input )?tokens|token limit|reduce the length/i
const CAP_WORDING = /max_(?:completion_|output_)?tokens|in the completion|output tokens/i

function assessFailure(failure: Failure, request: Request): Outcome {
  const { code, message } = failure
  // The pi-ai adapter gives the status only at the start of the message.
  const status = failure.status ?? Number(/^\D{0,40}\b([45]\d\d)\b/.exec(message)?.[1] ?? 0)
  const blamesCap = CAP_WORDING.test(message)
  const setback = (cause: Setback['cause']): Outcome => ({
    kind: 'setback',
    setback: { cause, excerpt: cause === 'empty' ? '' : excerptOf(message), blamesCap, serverFault: status >= 500 },
  })
  if (ACCOUNT_STATUSES.has(status)) return { kind: 'not-ours' }
  if (request.toolChoice !== undefined && /tool.?choice/i.test(message)) return setback('refused')
  if (ACCOUNT_CODES.has(code) || (UNDELIVERED_CODES.has(code) && status === 0)) return { kind: 'not-ours' }
  if (code === 'EMPTY_RESPONSE') return setback('empty')
  const overflows = code === 'CONTEXT_WINDOW_EXCEEDED' || status === 413 || blamesCap || OVERFLOW_WORDING.test(message)
  return setback(overflows ? 'overflow' : 'refused')
}

/** pi-ai lowers the cap to what the window has left, and servers stop at the window's end; neither says so. */
function cutOffOf({ content, usage, finish }: StreamedReply, { maxTokens = Infinity }: Request): Setback['cutOff'] {
  if (finish.kind !== 'max-tokens') return undefined
  const written = usage?.outputTokens || (textOf(content) + textOf(content, 'reasoning')).length / 3
  return written < 0.9 * maxTokens ? 'clamped' : 'at-cap'
}

export function assess(reply: StreamedReply, request: Request, expectation: Expectation): Outcome {
  if (reply.finish.kind === 'aborted') return { kind: 'not-ours' }
  if (reply.finish.failure !== undefined) return assessFailure(reply.finish.failure, request)
  const verdict = judge(reply, expectation)
  if (verdict.ok) return { kind: 'summary', content: verdict.content }
  const { cause, excerpt } = verdict
  const ranOut = cause === 'truncated' || cause === 'reasoning-only'
  return { kind: 'setback', setback: { cause, excerpt, cutOff: ranOut ? cutOffOf(reply, request) : undefined } }
}
