/** The kinds of failure, and how a provider's error is sorted into one: by its code and status alone. */
import type { ReplyCause } from '../../judge/index.ts'
import { errorKey, OVERFLOW, providerWords, statusOf } from '../../session/errors.ts'
import type { LlmFailure } from '../../session/types.ts'

export const THROWN = 'PLUGIN_ERROR'

/** Why the shim sent nothing: `paused` is after repeated failures, and `postponed` stands only in stored logs. */
type Skip = 'paused' | 'postponed'

/** As the session log and `audit` name it. */
export type Cause = ReplyCause | 'not-smaller' | 'refused' | 'overflow' | Skip

export interface Failure {
  /** `denied`: the account may not make this request. `not-ours`: it may make none, or dsh recovers by itself. */
  kind: 'bad-reply' | 'no-room' | 'too-long' | 'too-large' | 'refused' | 'denied' | 'passing' | 'not-ours'
  cause: Exclude<Cause, Skip>
  /** Short and safe to print. */
  excerpt: string
  error?: LlmFailure
}

/** With no status, each is a fault of the connection or an error event inside the stream. */
const PASSING_CODES = [
  'SERVER',
  'TIMEOUT',
  'TRANSPORT',
  'RATE_LIMIT',
  'QUOTA',
  'PI_AI_ERROR',
  'STREAM_CLOSED',
  'MALFORMED_RESPONSE',
  'INVALID_RESPONSE',
  THROWN,
]
const REFUSED_CODES = ['INVALID_REQUEST', 'UNSUPPORTED_CONTENT', 'UNSUPPORTED_OPTION', 'UNSUPPORTED_REASONING_EFFORT']
const PASSING_STATUSES = [408, 409, 425, 429, 499]

function kindOf(error: LlmFailure): Failure['kind'] {
  const status = statusOf(error)
  if (error.code === OVERFLOW || status === 413) return 'too-large'
  if (status >= 500 || PASSING_STATUSES.includes(status)) return 'passing'
  if (status === 401) return 'not-ours'
  if (status === 402 || status === 403) return 'denied'
  if (status >= 400 || REFUSED_CODES.includes(error.code)) return 'refused'
  return PASSING_CODES.includes(error.code) ? 'passing' : 'not-ours'
}

/** @param overflow - how this route has just refused a main request for its size. */
export function classify(error: LlmFailure, overflow: LlmFailure | undefined): Failure {
  if (error.code === 'EMPTY_RESPONSE') return { kind: 'bad-reply', cause: 'empty', excerpt: '', error }
  const isKnownOverflow = overflow !== undefined && errorKey(error) === errorKey(overflow)
  const kind = isKnownOverflow ? 'too-large' : kindOf(error)
  return {
    kind,
    cause: kind === 'too-large' ? 'overflow' : 'refused',
    excerpt: providerWords(error.message),
    error,
  }
}
