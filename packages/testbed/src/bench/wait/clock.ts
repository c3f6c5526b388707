/** The server's clock, in seconds. It can run faster than real time, and never skips the moment that a sleeper waits for. */

export class Clock implements Disposable {
  now = 0
  readonly #sleepers = new Map<() => void, number>()
  readonly #ticker: NodeJS.Timeout

  /** @param speed - the clock's seconds to a real one, at the moment. */
  constructor(speed: () => number) {
    let last = performance.now()
    this.#ticker = setInterval(() => {
      const real = performance.now()
      this.#advance(((real - last) / 1000) * speed())
      last = real
    }, 1)
  }

  #advance(seconds: number): void {
    this.now = Math.min(this.now + seconds, ...this.#sleepers.values())
    for (const [wake, due] of this.#sleepers) if (due <= this.now) wake()
  }

  /** Resolves early if `signal` aborts. */
  sleep(seconds: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve()
      const wake = (): void => {
        this.#sleepers.delete(wake)
        signal.removeEventListener('abort', wake)
        resolve()
      }
      this.#sleepers.set(wake, this.now + seconds)
      signal.addEventListener('abort', wake)
    })
  }

  [Symbol.dispose](): void {
    clearInterval(this.#ticker)
  }
}
