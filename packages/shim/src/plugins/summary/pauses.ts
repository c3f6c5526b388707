/**
 * One session's compactions: the running one, and the streak of failures since the last summary. dsh retries a failed
 * compaction before every step, so the tries of a session that keeps failing are spaced here.
 */
import type { LogEvent, Usage } from '../../session/types.ts'
import { totalUsage } from '../../session/usage.ts'
import type { Report } from './loop.ts'
import { type Attempt, droppedTokensIn, type Job, type Streak } from './job.ts'

const MAX_PAUSE_STEPS = 15
const CLEAN: Streak = { faults: 0, tries: 0, attempts: [] }

export class Compactions {
  #streak = CLEAN
  #pauseSteps = 0
  #switchingModel = false
  #running: { manual: boolean; report?: Report } | undefined
  #failed: readonly Attempt[] | undefined
  #unlogged: Usage | undefined
  #droppedTokens = 0

  get streak(): Streak {
    return this.#streak
  }

  /** From dsh's `compaction/start` to its `compaction/end`, with its last report: dsh may recover and ask again. */
  get running(): { readonly manual: boolean; readonly report?: Report } | undefined {
    return this.#running
  }

  /** The attempts of the last compaction, if that failed in this step and had something to summarize. */
  get failed(): readonly Attempt[] | undefined {
    return this.#failed
  }

  /** What failed compactions cost, which dsh does not log. */
  get unlogged(): Usage | undefined {
    return this.#unlogged
  }

  /** Our estimate of the input of requests that were dropped before the provider counted them. */
  get droppedTokens(): number {
    return this.#droppedTokens
  }

  addDropped(tokens: number): void {
    this.#droppedTokens += tokens
  }

  /** In later releases, a compaction that fails during a model switch is fatal. */
  get maySkip(): boolean {
    return !this.#switchingModel && !this.#running?.manual
  }

  observe({ type, data }: LogEvent): void {
    if (type === 'compaction/start') this.#running = { manual: data?.turn === null }
    if (type === 'compaction/end') this.#running = undefined
    if (type === 'step/start') this.#failed = undefined
    // The user may have fixed the cause.
    if (type === 'turn/start') this.#pauseSteps = 0
    if (type === 'model/selection') [this.#streak, this.#pauseSteps, this.#switchingModel] = [CLEAN, 0, true]
    if (type === 'assistant/message') this.#switchingModel = false
  }

  /** Whether this try falls into a pause, of which it then uses up one step. */
  takePause(): boolean {
    if (this.#pauseSteps === 0) return false
    this.#pauseSteps--
    return true
  }

  /** The tries after a failure are 1, 2, 4, 8 and then 16 steps apart. A passing fault starts no pause. */
  add(report: Report, job: Job): void {
    const { outcome, attempts } = report
    const failure = attempts.at(-1)?.failure
    if (this.#running) this.#running.report = report
    this.addDropped(droppedTokensIn(attempts))
    this.#failed = outcome === 'failed' && job.hasNews ? attempts : undefined
    if (outcome === 'failed') this.#unlogged = totalUsage([this.#unlogged, ...attempts.map(({ usage }) => usage)])

    if (failure === undefined) [this.#streak, this.#pauseSteps] = [CLEAN, 0]
    else if (failure.kind === 'passing') this.#streak = { ...this.#streak, faults: this.#streak.faults + 1 }
    else if (failure.kind !== 'not-ours' && job.hasNews && job.occasion !== 'manual') {
      this.#pauseSteps = Math.min(MAX_PAUSE_STEPS, 2 ** this.#streak.tries - 1)
      this.#streak = { faults: 0, tries: this.#streak.tries + 1, attempts }
    }
  }
}
