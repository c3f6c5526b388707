/** What a line has to tell: its words, each worth more the more it looks like a name that the model will use again. */

export interface Term {
  worth: number
  /** A kept line holds it, so it adds nothing to another. */
  shown: boolean
}

/** A word, or several joined as in a path. Both the whole and its parts are terms. */
const COMPOUND = /[\p{L}\p{N}_]+(?:[./-][\p{L}\p{N}_]+)*/gu
const JOINT = /[./-]/
const IDENTIFIER = /\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}{2}|_/u
const NUMBER_OR_HASH = /^\d|\d\p{L}+\d/u
/** A term gains from being on several lines, up to this many. */
const MAX_LINES = 4
/** The line itself is a term too, so that one with only known words still beats a copy. */
const LINE_WORTH = 0.01

const WORTH = { identifier: 1, compound: 0.5, withDigit: 0.3, plainWord: 0.15, numberOrHash: 0.02 }
/** A plain word has its full worth from this length on. */
const LONG_WORD_CHARS = 10

function worthOf(word: string): number {
  if (NUMBER_OR_HASH.test(word)) return WORTH.numberOrHash
  if (JOINT.test(word)) return WORTH.compound
  if (IDENTIFIER.test(word)) return WORTH.identifier
  if (/\d/.test(word)) return WORTH.withDigit
  return WORTH.plainWord * Math.min(word.length / LONG_WORD_CHARS, 1) ** 2
}

/** The terms of each line. Lines that share a word share its `Term`. */
export function termsOf(texts: readonly string[]): Term[][] {
  const words = new Map<string, Term & { lines: number }>()
  const byText = new Map<string, Term[]>()
  for (const text of texts) {
    if (byText.has(text)) continue
    const terms: Term[] = [{ worth: LINE_WORTH, shown: false }]
    for (const word of new Set(text.match(COMPOUND)?.flatMap((whole) => [whole, ...whole.split(JOINT)]))) {
      let term = words.get(word)
      if (term === undefined) {
        term = { worth: worthOf(word), shown: false, lines: 0 }
        words.set(word, term)
      }
      term.lines++
      terms.push(term)
    }
    byText.set(text, terms)
  }
  for (const term of words.values()) term.worth *= Math.sqrt(Math.min(term.lines, MAX_LINES))
  return texts.map((text) => byText.get(text) ?? [])
}
