/** The lines kept so far, and the room that they and the marks between them leave. */
import { ELLIPSIS } from './clip.ts'
import type { Line } from './lines.ts'
import type { Term } from './terms.ts'

const GAP = `${ELLIPSIS}\n`
/** Each round of `keepBest` lowers its threshold to this share of the best line left. */
const THRESHOLD_SHARE = 0.85
/** Added to a line's length when lines are compared, so that a whole statement beats a fragment with one name. */
const LINE_OVERHEAD_CHARS = 25

/** A line as it would be shown. */
export interface Offer {
  index: number
  text: string
  /** What it is worth beside its terms. */
  bonus?: number
}

/** The most that `offers` can cost together. */
export const costOf = (offers: readonly Offer[]): number =>
  offers.reduce((total, { text }) => total + text.length + 1 + GAP.length, 0)

export class Selection {
  #room: number
  readonly #lines: readonly Line[]
  readonly #terms: readonly Term[][]
  readonly #kept: (string | undefined)[]

  constructor(lines: readonly Line[], terms: readonly Term[][], maxChars: number) {
    this.#lines = lines
    this.#terms = terms
    // All is one gap at first, and the last line needs no line break.
    this.#room = maxChars + 1 - GAP.length
    this.#kept = lines.map(() => undefined)
  }

  get room(): number {
    return this.#room
  }

  /** Does nothing if the line is kept already, or if it would leave less room than `reserve`. */
  keep(offer: Offer, reserve: number = 0): void {
    if (!this.#fits(offer, reserve)) return
    this.#room -= this.#cost(offer)
    this.#kept[offer.index] = offer.text
    for (const term of this.#terms[offer.index] ?? []) term.shown = true
  }

  /**
   * Spends up to `allowance` on the lines that add the most for their length. Lowering a threshold in rounds, in
   * place of sorting, keeps the time linear: a line's yield has bounds, so the number of rounds has too.
   */
  keepBest(offers: readonly Offer[], allowance: number): void {
    const reserve = Math.max(0, this.#room - allowance)
    let left = offers.map((offer) => ({ offer, atMost: this.#yieldOf(offer) }))
    while (left.length > 0) {
      const threshold = THRESHOLD_SHARE * left.reduce((best, { atMost }) => Math.max(best, atMost), 0)
      for (const entry of left) {
        if (entry.atMost < threshold) continue
        entry.atMost = this.#yieldOf(entry.offer)
        if (entry.atMost >= threshold && entry.atMost > 0) this.keep(entry.offer, reserve)
      }
      left = left.filter(({ offer, atMost }) => {
        if (atMost === 0 || atMost >= threshold) return false
        return this.#fits(offer, reserve)
      })
    }
  }

  render(): string {
    const parts = this.#kept.map((text, index) => {
      if (text === undefined) return this.#isCut(index - 1) ? '' : GAP
      if (this.#lines[index + 1]?.continues && !this.#isCut(index + 1)) return text
      return `${text}\n`
    })
    return parts.join('').slice(0, -1)
  }

  /** Whether there is such a line, and it is not kept. */
  #isCut(index: number): boolean {
    if (index < 0 || index >= this.#kept.length) return false
    return this.#kept[index] === undefined
  }

  /** Keeping a line splits a gap in two, shortens it, or closes it. */
  #cost({ index, text }: Offer): number {
    const addedGaps = Number(this.#isCut(index - 1)) + Number(this.#isCut(index + 1)) - 1
    return text.length + 1 + GAP.length * addedGaps
  }

  #fits(offer: Offer, reserve: number): boolean {
    return this.#kept[offer.index] === undefined && this.#room - this.#cost(offer) >= reserve
  }

  #yieldOf({ index, text, bonus = 0 }: Offer): number {
    const worth = (this.#terms[index] ?? []).reduce((sum, term) => sum + (term.shown ? 0 : term.worth), 0)
    if (worth === 0) return 0
    return (worth + bonus) / (text.length + LINE_OVERHEAD_CHARS)
  }
}
