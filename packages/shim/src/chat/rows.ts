/** The rows that one session's chat has shown, by kind, and those that it is about to show. */

export interface Row {
  /** An `error` shows in red. */
  kind: 'success' | 'error'
  text: string
}

export class Rows {
  readonly #shown = new Set<string>()
  readonly #next: Row[] = []

  hasShown(kind: string): boolean {
    return this.#shown.has(kind)
  }

  markShown(kind: string): void {
    this.#shown.add(kind)
  }

  /** Lets this kind show again. */
  forget(kind: string): void {
    this.#shown.delete(kind)
  }

  /** Hands a row to the run of `/compaction` that shows it. */
  put(row: Row): void {
    this.#next.push(row)
  }

  take(): Row | undefined {
    return this.#next.shift()
  }
}
