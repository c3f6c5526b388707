/** Makes queries for lines of a session's tool results, by rule. docs/benchmarks.md says how. */
import { type Entry, plainText } from '../../../../shim/src/internal.ts'
import { NAME_KINDS } from '../names/uses.ts'

export const WAYS = [
  'By its rarest name',
  'By any of its names',
  "In other words: the model's own sentence",
  'In other words: three of its words, reordered',
] as const

export interface Question {
  way: (typeof WAYS)[number]
  query: string
  /** Without its indentation and a viewer's line number. */
  line: string
}

/** For each way, in each session. */
const MAX_QUESTIONS = 40
const LINE_CHARS = { min: 20, max: 400 }
const MAX_SENTENCE_CHARS = 200

const namesIn = (text: string): string[] => [...new Set(NAME_KINDS.identifiers(text))]
const linesIn = (text: string): string[] =>
  plainText(text)
    .split('\n')
    .map((line) => line.replace(/^\s*\d+[:\t→]/, '').trim())
const plainWords = (text: string): string[] =>
  text
    .match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g)
    ?.join(' ')
    .toLowerCase()
    .split(' ') ?? []

const isAskable = (line: string): boolean => line.length >= LINE_CHARS.min && line.length <= LINE_CHARS.max

function spread<Item>(items: readonly Item[]): Item[] {
  const count = Math.min(MAX_QUESTIONS, items.length)
  return Array.from({ length: count }, (_, at) => items[Math.floor(((at + 0.5) * items.length) / count)] as Item)
}

/** The model's first sentence about each name that one line of a result brought into the session. */
function restatements(entries: readonly Entry[]): Question[] {
  const origins = new Map<string, string | undefined>()
  const questions: Question[] = []
  for (const { kind, text } of entries) {
    for (const sentence of kind === 'assistant' ? text.split(/\n|(?<=[.!?:])\s/) : []) {
      const names = namesIn(sentence)
      const line = names.map((name) => origins.get(name)).find(Boolean)
      for (const name of names) origins.set(name, undefined)
      if (line === undefined || sentence.length > MAX_SENTENCE_CHARS || line.includes(sentence.trim())) continue
      const query = sentence.replace(/\w+/g, (word) => (names.includes(word) ? plainWords(word).join(' ') : word))
      questions.push({ way: WAYS[2], query, line })
    }
    const fresh = new Map<string, string | undefined>()
    for (const line of linesIn(text)) {
      for (const name of namesIn(line).filter((name) => !origins.has(name))) {
        fresh.set(name, kind === 'result' && !fresh.has(name) && isAskable(line) ? line : undefined)
      }
    }
    for (const [name, line] of fresh) origins.set(name, line)
  }
  return questions
}

export function questionsFor(entries: readonly Entry[]): Question[] {
  const distinct = (of: readonly Entry[]): string[] => [...new Set(of.flatMap(({ text }) => linesIn(text)))]
  const counts = new Map<string, number>()
  for (const name of distinct(entries).flatMap(namesIn)) counts.set(name, (counts.get(name) ?? 0) + 1)
  const lines = distinct(entries.filter(({ kind }) => kind === 'result')).filter((line) => namesIn(line).length > 0)

  const byRule = spread(lines.filter(isAskable)).flatMap((line, at): Question[] => {
    const names = namesIn(line)
    const [rarest = ''] = names.toSorted((a, b) => (counts.get(a) ?? 0) - (counts.get(b) ?? 0))
    const words = [...new Set(plainWords(line))].filter((word) => /^[a-z]{4}/.test(word))
    const longest = words.toSorted((a, b) => b.length - a.length).slice(0, 3)
    const reordered = words.filter((word) => longest.includes(word)).reverse()
    return [
      { way: WAYS[0], query: rarest, line },
      { way: WAYS[1], query: names[at % names.length] as string, line },
      ...(reordered.length === 3 ? [{ way: WAYS[3], query: reordered.join(' '), line }] : []),
    ]
  })
  return [...byRule, ...spread(restatements(entries))]
}
