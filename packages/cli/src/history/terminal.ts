/** Output, warnings and a progress line, kept out of each other's way. */
import type { Writable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { escapeControls } from 'dsh-tool-choice'
import type { SessionLog } from './log/identify.ts'
import type { ReadObserver } from './log/events.ts'

type Stream = Writable & { isTTY?: boolean }

const REDRAW_MS = 100
const ERASE_LINE = '\r\x1b[K'

function exitWithError(): void {
  process.exitCode = 1
}

export class Terminal {
  readonly warnings: { file: string; message: string }[] = []
  /** Some file may hide a loss. */
  hasRejected = false
  readonly fail: () => void
  readonly #warned = new Set<string>()
  readonly #stdout: Stream
  readonly #stderr: Stream
  #drawnAt = -Infinity
  #showsProgress = false

  /** @param fail - makes the command end with an error status, after its output. */
  constructor(stdout: Stream, stderr: Stream, fail: () => void = exitWithError) {
    this.fail = fail
    this.#stdout = stdout
    // The output matters more than the warnings, so it goes on when nobody reads those.
    this.#stderr = stderr.on('error', () => {})
  }

  /** `output` must be escaped already. */
  async print(output: Promise<Iterable<string>>): Promise<void> {
    const texts = await output.finally(() => this.#clearProgress())
    await pipeline(texts, this.#stdout, { end: false })
  }

  note(message: string): void {
    this.#clearProgress()
    this.#stderr.write(`${escapeControls(message)}\n`)
  }

  /** Once, however often the file is read. */
  readonly warn = (file: string, message: string): void => {
    const line = `warning: ${file}: ${message}`
    if (this.#warned.has(line)) return
    this.#warned.add(line)
    this.warnings.push({ file, message })
    this.note(line)
  }

  readonly reject = (): void => {
    this.hasRejected = true
  }

  /** Reports the problems and the progress of reading `logs` in order. */
  observe(activity: string, logs: readonly SessionLog[]): Required<ReadObserver> {
    const bytesBefore = new Map<string, number>()
    let total = 0
    for (const { file, size } of logs) {
      bytesBefore.set(file, total)
      total += size
    }
    const begin = (file: string): void => {
      if (!this.#stderr.isTTY || performance.now() - this.#drawnAt < REDRAW_MS) return
      const percent = Math.floor((100 * (bytesBefore.get(file) ?? 0)) / total)
      this.#stderr.write(`${ERASE_LINE}${activity}: ${percent}% of ${(total / 1e6).toFixed(1)} MB`)
      this.#drawnAt = performance.now()
      this.#showsProgress = true
    }
    return { warn: this.warn, reject: this.reject, begin }
  }

  #clearProgress(): void {
    if (this.#showsProgress) this.#stderr.write(ERASE_LINE)
    this.#showsProgress = false
  }
}
