/** Finds markup in a stream at the moment when no later text could excuse it. */
import { isHeading, isListItem, LINE_END, opensFence } from './markdown.ts'
import { opensWithMarkup } from './markup.ts'

/** Long enough for every opener. Only this much of a line is kept, so the work per piece is bounded. */
const LINE_HEAD_CHARS = 128
/** A run of line ends, or the text between two runs. */
const LINE_PARTS = /[\n\r\u0085\u2028\u2029]+|[^\n\r\u0085\u2028\u2029]+/g

/** After such a line, markup may be a quotation or part of the reasoning. That is left to the judge. */
const opensBlock = (line: string): boolean =>
  isHeading(line) || isListItem(line) || opensFence(line) || /^\s*[<[◁]/.test(line)

/** What it finds depends on the text alone, not on how the text is cut into pieces. */
export class MarkupWatch {
  #lineHead = ''
  #sawText = false
  #undecidable = false

  /** Takes the next piece of text, and says whether a line has opened with markup, with only plain sentences before it. */
  sees(piece: string): boolean {
    for (const [part] of piece.matchAll(LINE_PARTS)) {
      if (this.#undecidable) return false
      if (LINE_END.test(part)) {
        this.#undecidable = opensBlock(this.#lineHead)
        this.#lineHead = ''
        continue
      }
      const added = this.#sawText ? part : part.trimStart()
      if (added === '' || this.#lineHead.length >= LINE_HEAD_CHARS) continue
      this.#sawText = true
      this.#lineHead += added.slice(0, LINE_HEAD_CHARS - this.#lineHead.length)
      if (opensWithMarkup(this.#lineHead)) return true
    }
    return false
  }
}
