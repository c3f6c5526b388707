/** Takes a query apart into what is looked for. All of it is text: nothing in a query is a pattern. */
import { literal } from '../../text/escape.ts'

export interface Query {
  /** The whole query, its words and their parts. Each is global, and blind to case. */
  terms: RegExp[]
  /** For each word, the indexes of its parts. A line matches if it holds most parts of one word. */
  words: number[][]
  /** The query exactly as it was typed, and each two neighbouring words, which may stand joined in a name. */
  phrases: RegExp[]
}

/** The time of a search grows with the number of its terms. */
const MAX_TERMS = 24
/** Scripts that put no space between words, or that glue particles to them. */
const UNSPACED = /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー]+)/u
const PART = /\p{Lu}?[\p{Ll}\p{Lo}\p{M}\d]{2,}|[\p{Lu}\d]{2,}(?!\p{Ll})/gu
const CORE = /[\p{L}\d](?:.*[\p{L}\p{M}\d])?/u
/** A question is made of these. In code and logs they are rare, so they would outrank what it asks about. */
const FILLER =
  /^(?:a|about|an|and|are|at|be|did|do|does|for|from|how|i|in|is|it|let|me|of|on|or|that|the|this|to|was|we|were|what|when|where|which|who|why|with|you)$/i

/** `failing` finds `failed`. */
const stem = (part: string): string => part.replace(/(?<=^[a-z]{4,})(?:ing|ed|es|e|s)$/i, '')

/** A short term must start a word or a part of a name, so that `log` finds `auditLog` and not `biology`. */
function patternFor(term: string): RegExp {
  if (!/^[a-z\d]{1,4}$/.test(term)) return new RegExp(literal(term), 'gi')
  if (/^\d/.test(term)) return new RegExp(`(?<!\\d)${term}`, 'gi')
  const rest = term.slice(1).replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`)
  const first = term.charAt(0)
  return new RegExp(`[${first}${first.toUpperCase()}](?<![A-Za-z]${first})${rest}`, 'g')
}

function pairsIn(run: string): string[] {
  const characters = Array.from(run)
  return characters.length === 1 ? characters : characters.slice(1).map((second, at) => characters[at] + second)
}

function wordsIn(text: string): string[] {
  const words = text.split(UNSPACED).flatMap((run) => {
    if (UNSPACED.test(run)) return pairsIn(run)
    return run.match(/\S+/g) ?? []
  })
  const telling = words.flatMap((word) => CORE.exec(word)?.[0] ?? []).filter((word) => !FILLER.test(word))
  return telling.length > 0 ? telling : words
}

/** The text anywhere, inside a longer word too. */
export const substringQuery = (text: string): Query => ({
  terms: [new RegExp(literal(text), 'gi')],
  words: [[0]],
  phrases: [],
})

export function parseQuery(text: string): Query {
  const terms: string[] = []
  const indexOf = (term: string): number => {
    // Other letters stay, because some have a lower case that no longer matches them.
    const lower = term.replace(/[A-Z]/g, (letter) => letter.toLowerCase())
    if (!terms.includes(lower)) terms.push(lower)
    return terms.indexOf(lower)
  }
  const words = [[indexOf(text)]]
  const typed = wordsIn(text).slice(0, MAX_TERMS)
  for (const word of typed) {
    const parts = word.match(PART) ?? [word]
    if (parts.length > 1 || parts[0] !== word) words.push([indexOf(word)])
    words.push(parts.map((part) => indexOf(stem(part))))
  }
  const pairs = typed.slice(1).map((word, at) => new RegExp(`${literal(typed[at] ?? '')}[ _.-]?${literal(word)}`, 'i'))
  const exact = new RegExp(`(?<!\\w)${literal(text)}(?!\\w)`)
  return { terms: terms.slice(0, MAX_TERMS).map(patternFor), words, phrases: [exact, ...pairs] }
}
