/** Cuts bytes into lines, and leaves out those over the limit for one event. */

/** Far above any message or tool result, and small enough to parse at once. */
export const MAX_EVENT_MIB = 8
const MAX_EVENT_BYTES = MAX_EVENT_MIB * 1024 * 1024
export const LINE_FEED = 0x0a

/** Stands for a line over the limit. */
export const OVERSIZED: unique symbol = Symbol('oversized')
export type Line = string | typeof OVERSIZED

export class LineSplitter {
  #parts: Buffer[] = []
  /** Keeps counting past the limit, where the bytes are dropped. */
  #length = 0

  /** Removes and returns what follows the last line end. */
  takeRest(): Line {
    const line = this.#length > MAX_EVENT_BYTES ? OVERSIZED : Buffer.concat(this.#parts).toString()
    this.#parts = []
    this.#length = 0
    return line
  }

  /** The lines that `chunk` completes. */
  *push(chunk: Buffer): Generator<Line> {
    let start = 0
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      this.#append(chunk.subarray(start, end))
      yield this.takeRest()
      start = end + 1
    }
    this.#append(chunk.subarray(start))
  }

  #append(part: Buffer): void {
    this.#length += part.length
    if (this.#length <= MAX_EVENT_BYTES) this.#parts.push(part)
  }
}
