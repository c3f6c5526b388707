/** What the search is compared with. Both kinds are blind to case, and spend the whole answer on distinct lines. */
import { type Passage, plainText } from '../../../../shim/src/internal.ts'

export class PlainSearch {
  /** Newest first. */
  readonly #lines: { text: string; lower: string }[]
  readonly #maxBytes: number

  constructor(passages: readonly Passage[], maxBytes: number) {
    const lines = new Set(passages.flatMap(({ text }) => plainText(text).split('\n')).map((line) => line.trim()))
    this.#lines = Array.from(lines, (text) => ({ text, lower: text.toLowerCase() }))
    this.#maxBytes = maxBytes
  }

  /** The lines that hold the whole query. */
  substring(query: string): string {
    return this.#answer([query.toLowerCase()])
  }

  /** The lines that hold most of its words. */
  anyWord(query: string): string {
    return this.#answer([...new Set(query.toLowerCase().match(/[\p{L}\d_]{3,}/gu))])
  }

  #answer(needles: readonly string[]): string {
    let room = this.#maxBytes
    return this.#lines
      .map(({ text, lower }) => ({ text, held: needles.filter((needle) => lower.includes(needle)).length }))
      .filter(({ held }) => held > 0)
      .sort((a, b) => b.held - a.held)
      .flatMap(({ text }) => {
        const bytes = Buffer.byteLength(text) + 1
        if (bytes > room) return []
        room -= bytes
        return text
      })
      .join('\n')
  }
}
