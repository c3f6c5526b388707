/** Output, warnings and a progress line, kept out of each other's way. */
import { once } from 'node:events'
import type { Writable } from 'node:stream'
import { escapeControls } from 'dsh-tool-choice'
import type { SessionLog } from './log/identify.ts'
import type { ReadObserver } from './log/events.ts'

type Stream = Writable & { isTTY?: boolean }

const BATCH_LENGTH = 32 * 1024
const REDRAW_MS = 100
const ERASE_LINE = '\r\x1b[K'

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
  constructor(stdout: Stream, stderr: Stream, fail = (): void => void (process.exitCode = 1)) {
    this.fail = fail
    this.#stdout = stdout
    // The output matters more than the warnings, so it goes on when nobody reads those.
    this.#stderr = stderr.on('error', () => {})
  }

  /** `output` must be escaped already. Waits for a slow reader, so that it never piles up in memory. */
  async print(output: AsyncIterable<string>): Promise<void> {
    let batch = ''
    try {
      for await (const text of output) {
        batch += text
        if (this.#stdout.isTTY ? !text.includes('\n') : batch.length < BATCH_LENGTH) continue
        // Progress is drawn between writes, and would erase half a line.
        const end = this.#stdout.isTTY ? batch.lastIndexOf('\n') + 1 : batch.length
        await this.#write(batch.slice(0, end))
        batch = batch.slice(end)
      }
      await this.#write(batch)
    } finally {
      this.#clearProgress()
    }
  }

  async #write(text: string): Promise<void> {
    if (this.#stdout.isTTY) this.#clearProgress()
    if (!this.#stdout.write(text)) await once(this.#stdout, 'drain')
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
    const advance = (file: string, position: number): void => {
      if (!this.#stderr.isTTY || performance.now() - this.#drawnAt < REDRAW_MS) return
      const percent = Math.min(100, Math.floor((((bytesBefore.get(file) ?? 0) + position) / (total || 1)) * 100))
      this.#stderr.write(`${ERASE_LINE}${activity}: ${percent}% of ${(total / 1e6).toFixed(1)} MB`)
      this.#drawnAt = performance.now()
      this.#showsProgress = true
    }
    return { warn: this.warn, reject: this.reject, advance }
  }

  #clearProgress(): void {
    if (this.#showsProgress) this.#stderr.write(ERASE_LINE)
    this.#showsProgress = false
  }
}
