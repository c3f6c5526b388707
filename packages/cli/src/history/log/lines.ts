/** Cuts bytes into lines, never holding more than the limit for one event. */

export const MAX_EVENT_MIB = 8
const MAX_EVENT_BYTES = MAX_EVENT_MIB * 1024 * 1024
const LINE_FEED = 0x0a

/** Stands for a line over the limit. */
export const OVERSIZED: unique symbol = Symbol('oversized')
export type Line = string | typeof OVERSIZED

export class LineSplitter {
  #pending: Buffer = Buffer.alloc(0)
  /** Keeps counting past the limit, where the bytes are dropped. */
  #length = 0

  /** The lines that `chunk` completes. It keeps no reference to `chunk`. */
  push(chunk: Buffer): Line[] {
    const lines: Line[] = []
    let start = 0
    for (let end; (end = chunk.indexOf(LINE_FEED, start)) >= 0; start = end + 1) {
      this.#append(chunk, start, end)
      lines.push(this.takeRest())
    }
    this.#append(chunk, start, chunk.length)
    return lines
  }

  /** Removes and returns what follows the last line end. */
  takeRest(): Line {
    const length = this.#length
    this.#length = 0
    return length > MAX_EVENT_BYTES ? OVERSIZED : this.#pending.toString('utf8', 0, length)
  }

  #append(chunk: Buffer, start: number, end: number): void {
    const offset = this.#length
    this.#length += end - start
    if (this.#length > MAX_EVENT_BYTES) return
    if (this.#length > this.#pending.length) {
      const larger = Buffer.allocUnsafe(Math.min(this.#length * 2, MAX_EVENT_BYTES))
      this.#pending.copy(larger, 0, 0, offset)
      this.#pending = larger
    }
    chunk.copy(this.#pending, offset, start, end)
  }
}
