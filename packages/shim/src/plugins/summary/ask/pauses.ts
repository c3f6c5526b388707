/** dsh retries a failed compaction before every step. This spaces the tries of a session that keeps failing. */
import type { Attempt, Job, Streak } from '../job.ts'

/** dsh tries again before every step. The pause between tries doubles, up to this, so that a recovery is still noticed. */
const MAX_PAUSE_STEPS = 15
/** A fault that took this long is too dear to meet again at every step. */
const SLOW_FAULT_MS = 20_000
const NO_FAILURES: Streak = { faults: 0, tries: 0, attempts: [] }

export function isSlowFault({ failure, tookMs }: Attempt): boolean {
  return failure?.kind === 'passing' && (failure.error?.code === 'TIMEOUT' || tookMs >= SLOW_FAULT_MS)
}

export class Pauses {
  #streak = NO_FAILURES
  #stepsLeft = 0

  get streak(): Streak {
    return this.#streak
  }

  /** Whether this try falls into a pause, of which it then uses up one step. */
  take(): boolean {
    if (this.#stepsLeft === 0) return false
    this.#stepsLeft--
    return true
  }

  endPause(): void {
    this.#stepsLeft = 0
  }

  forgetFailures(): void {
    this.#streak = NO_FAILURES
    this.endPause()
  }

  /** The tries after a failure are 1, 2, 4, 8 and then 16 steps apart. After a slow fault they start at 4. */
  add(attempts: readonly Attempt[], { occasion, material }: Job): void {
    const last = attempts.at(-1)
    const { faults, tries } = this.#streak
    if (last?.failure === undefined) return this.forgetFailures()
    const isSlow = attempts.some(isSlowFault)
    if (last.failure.kind === 'passing' && !isSlow) {
      this.#streak = { ...this.#streak, faults: faults + 1 }
      return
    }
    if (last.failure.kind === 'not-ours' || !material.hasNews || occasion === 'manual') return
    this.#stepsLeft = Math.min(MAX_PAUSE_STEPS, 2 ** (isSlow ? tries + 2 : tries) - 1)
    this.#streak = { faults: 0, tries: tries + 1, attempts }
  }
}
