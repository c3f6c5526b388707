/** Whether a user's pauses between turns are long enough for a summary, on a route where it must make way for the next. */

/** So many summaries in a row were still being written when the next turn began. */
const MAX_MISSES = 2
/** A pause that is this much longer than theirs earns another try. */
const LONGER = 1.5

export class Pauses {
  #startedAt: number | undefined
  #missesMs: number[] = []

  get areTooShort(): boolean {
    return this.#missesMs.length >= MAX_MISSES
  }

  begin(): void {
    this.#startedAt = performance.now()
  }

  end(isSummaryUnderWay: boolean): void {
    if (this.#startedAt === undefined) return
    const ms = performance.now() - this.#startedAt
    this.#startedAt = undefined
    if (isSummaryUnderWay) this.#missesMs = [...this.#missesMs, ms].slice(-MAX_MISSES)
    else if (ms > LONGER * Math.max(...this.#missesMs)) this.#missesMs = []
  }
}
