/** What one mount knows about each session that it serves. In memory only, and each part is written by its own class. */
import { Rows } from '../chat/rows.ts'
import { BoundedMap } from '../host/bounded-map.ts'
import { Compactions } from '../plugins/summary/pauses.ts'
import { Evidence } from '../plugins/overflow/evidence.ts'
import { Gauge } from '../host/main-requests.ts'
import type { FailedStep } from '../plugins/summary/step.ts'
import type { LogEvent } from '../session/types.ts'

export interface SessionState {
  readonly gauge: Gauge
  readonly evidence: Evidence
  step: FailedStep
  readonly compactions: Compactions
  readonly rows: Rows
}

export class Sessions {
  readonly #states = new BoundedMap<string, SessionState>()
  /** Those whose latest event dsh delivered to this mount. */
  readonly #served = new BoundedMap<string, true>()

  serves(sessionId: string | undefined): boolean {
    return this.#served.has(sessionId ?? '')
  }

  /** Until its next event is observed. */
  release(sessionId: string): void {
    this.#served.delete(sessionId)
  }

  /** A call that names no session shares its state with no other. */
  of(sessionId: string | undefined): SessionState {
    const state = this.#states.get(sessionId ?? '') ?? {
      gauge: new Gauge(),
      evidence: new Evidence(),
      step: {},
      compactions: new Compactions(),
      rows: new Rows(),
    }
    if (sessionId !== undefined) this.#states.set(sessionId, state)
    return state
  }

  observe(sessionId: string, event: LogEvent): void {
    const state = this.of(sessionId)
    this.#served.set(sessionId, true)
    if (event.type === 'step/end') {
      state.evidence.endStep()
      state.step = {}
    }
    state.compactions.observe(event)
  }

  forget(sessionId: string): void {
    this.#states.delete(sessionId)
    this.release(sessionId)
  }
}
