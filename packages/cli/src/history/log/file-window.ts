/** Access to a file of any size through one buffer. */
import type { FileHandle } from 'node:fs/promises'

export const WINDOW_BYTES: number = 256 * 1024

/** Sees the first `size` bytes only, so that a log that grows has an end. */
export class FileWindow {
  readonly size: number
  readonly #handle: FileHandle
  readonly #onRead: (position: number) => void
  readonly #buffer: Buffer
  #start = 0
  #end = 0

  constructor(handle: FileHandle, size: number, onRead: (position: number) => void) {
    this.size = size
    this.#handle = handle
    this.#onRead = onRead
    this.#buffer = Buffer.allocUnsafe(Math.min(size, WINDOW_BYTES))
  }

  /** Up to `WINDOW_BYTES`, valid until the next read. Shorter than `length` at the end of the file. */
  async read(position: number, length: number = WINDOW_BYTES): Promise<Buffer> {
    const end = Math.min(position + Math.min(length, WINDOW_BYTES), this.size)
    if (end <= position) return Buffer.alloc(0)
    if (position < this.#start || end > this.#end) {
      const { bytesRead } = await this.#handle.read(this.#buffer, 0, this.#buffer.length, position)
      this.#start = position
      this.#end = position + bytesRead
      this.#onRead(position)
    }
    return this.#buffer.subarray(position - this.#start, Math.min(end, this.#end) - this.#start)
  }

  /** Each chunk is valid until the next is asked for. */
  async *chunks(start = 0, end: number = this.size): AsyncGenerator<Buffer> {
    for (let position = start; position < end;) {
      const chunk = await this.read(position, end - position)
      if (chunk.length === 0) return
      position += chunk.length
      yield chunk
    }
  }

  /** The file's size if `needle` does not occur from `start` on. */
  async indexOf(needle: Buffer, start: number): Promise<number> {
    // Short reads mostly stay within the buffer, which keeps repeated searches linear.
    const step = 4096
    for (let position = start; position < this.size; position += step) {
      const index = (await this.read(position, step + needle.length)).indexOf(needle)
      if (index >= 0) return position + index
    }
    return this.size
  }
}
