/** What one mount knows about each session that it serves. In memory only. */
import { BoundedMap } from '../compaction/bounded-map.ts'
import type { Report } from '../compaction/compact.ts'
import type { Attempt } from '../compaction/job.ts'
import { CLEAN, type Standing } from '../compaction/streak.ts'
import type { LogEvent, Request, Usage } from '../conversation/types.ts'

export interface SessionState {
  /** dsh delivered the session's latest event to this mount. */
  served?: boolean
  /** The running compaction, from dsh's `compaction/start` to its `compaction/end`. */
  running?: { manual: boolean; reports: Report[] } | undefined
  /** Set while dsh recovers from an overflow, with the attempts of a compaction that failed meanwhile. */
  overflow?: { failed?: readonly Attempt[] } | undefined
  /** The last main request that was answered, and our estimate of its size. */
  lastMain?: { request: Request; tokens: number; at: number }
  /** The highest ratio of the provider's count to our estimate, on the route of `lastMain`. */
  density?: number | undefined
  /** A failure of this step has been turned into an overflow. A second one is not. */
  recoded?: boolean
  standing: Standing
  /** What failed compactions cost, which dsh does not log. */
  unlogged?: Usage | undefined
  /** The kinds of notice that the chat has shown, and the one that it is about to show. */
  told: Set<string>
  notice?: { kind: 'success' | 'error'; text: string } | undefined
}

export class Sessions {
  readonly #states = new BoundedMap<string, SessionState>()

  serves(sessionId: string | undefined): boolean {
    return this.#states.get(sessionId ?? '')?.served === true
  }

  /** Until its next event is observed. */
  release(sessionId: string): void {
    const state = this.#states.get(sessionId)
    if (state) state.served = false
  }

  /** A call that names no session shares its state with no other. */
  of(sessionId: string | undefined): SessionState {
    const state = this.#states.get(sessionId ?? '') ?? { standing: CLEAN, told: new Set() }
    if (sessionId !== undefined) this.#states.set(sessionId, state)
    return state
  }

  observe(sessionId: string, { type, data }: LogEvent): SessionState {
    const state = this.of(sessionId)
    state.served = true
    if (type === 'compaction/start') state.running = { manual: data?.turn === null, reports: [] }
    // The user may have fixed the cause. And in later releases a compaction that fails during a model switch is fatal.
    if (type === 'turn/start') Object.assign(state, { standing: { ...state.standing, toSkip: 0 }, recoded: false })
    if (type === 'model/selection') state.standing = CLEAN
    return state
  }

  forget(sessionId: string): void {
    this.#states.delete(sessionId)
  }
}
