/** What the shim knows about each session, from the events that dsh publishes. It never writes one. */
import { BoundedMap } from './bounded-map.ts'
import type { FailureStreak } from './recovery/backoff.ts'
import { routeName } from './routes.ts'
import type { Failure, Route, Usage } from './dsh/types.ts'
import { cachedTokens, uncachedTokens } from './usage.ts'

/** The shortest time for which hosted providers keep a prefix. */
const CACHE_LIFETIME_MS = 5 * 60_000

export interface SessionEvent {
  type: string
  data?: { turn?: number | null; usage?: Usage; message?: { source?: Route } }
}

export interface SessionState {
  /** The running compaction came from `/compact`. */
  manual?: boolean
  /** The last main request overflowed, so the task dies unless this compaction succeeds. */
  overflowed?: boolean
  /** The route on which a main request last hit the cache. */
  cachingRoute?: string
  /** When a main request last sent the history as it now stands. */
  prefixSentAt?: number
  streak?: FailureStreak
}

function changeFrom({ type, data }: SessionEvent): SessionState | undefined {
  switch (type) {
    case 'assistant/message': {
      const { usage, message } = data ?? {}
      const hit = usage !== undefined && cachedTokens(usage) > uncachedTokens(usage)
      return {
        overflowed: false,
        prefixSentAt: Date.now(),
        ...(hit && message?.source && { cachingRoute: routeName(message.source) }),
      }
    }
    case 'compaction/prune':
    case 'compaction/summary':
      return { prefixSentAt: undefined }
    case 'compaction/start':
      return { manual: data?.turn === null }
    case 'compaction/end':
    case 'turn/start':
      return { manual: false, overflowed: false }
    default:
      return undefined
  }
}

export function cacheIsWarm({ cachingRoute, prefixSentAt = -Infinity }: SessionState, route: string): boolean {
  return cachingRoute === route && Date.now() - prefixSentAt < CACHE_LIFETIME_MS
}

export class Sessions {
  readonly #states = new BoundedMap<string, SessionState>()

  observe(sessionId: string, event: SessionEvent): void {
    const change = changeFrom(event)
    if (change !== undefined) Object.assign(this.stateOf(sessionId), change)
  }

  observeFailure(sessionId: string, failure: Failure): void {
    this.stateOf(sessionId).overflowed = failure.code === 'CONTEXT_WINDOW_EXCEEDED'
  }

  has(sessionId: string | undefined): boolean {
    return sessionId !== undefined && this.#states.has(sessionId)
  }

  /** A call that names no session shares its state with no other. */
  stateOf(sessionId: string | undefined): SessionState {
    if (sessionId === undefined) return {}
    const state = this.#states.get(sessionId) ?? {}
    this.#states.set(sessionId, state)
    return state
  }
}
