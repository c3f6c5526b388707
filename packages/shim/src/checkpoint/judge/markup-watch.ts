/** Finds markup in a stream at the moment when no later text could excuse it. */
import { LINE_END, opensFence } from './markdown.ts'
import { opensWithMarkup } from './markup.ts'
import { opensReasoning } from './reasoning.ts'

/** Long enough for every opener. Only this much of a line is kept, so the work per piece is bounded. */
const LINE_HEAD_CHARS = 128

/** What it finds depends on the text alone, not on how the text is cut into pieces. */
export class MarkupWatch {
  #lineHead = ''
  #sawText = false
  /** After a code fence or a think tag, markup may be a quotation; that is left to the judge. */
  #undecidable = false

  /** Takes the next piece of text, and says whether a line has opened with markup. */
  sees(piece: string): boolean {
    for (const [index, part] of piece.split(LINE_END).entries()) {
      if (index > 0) {
        this.#undecidable ||= opensFence(this.#lineHead) || opensReasoning(this.#lineHead)
        this.#lineHead = ''
      }
      if (this.#undecidable) return false
      const added = this.#sawText ? part : part.trimStart()
      if (added === '' || this.#lineHead.length >= LINE_HEAD_CHARS) continue
      this.#sawText = true
      this.#lineHead += added.slice(0, LINE_HEAD_CHARS - this.#lineHead.length)
      if (opensWithMarkup(this.#lineHead)) return true
    }
    return false
  }
}
