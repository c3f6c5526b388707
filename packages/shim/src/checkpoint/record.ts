/** The record: the part of a checkpoint that code writes. Stored sessions hold this format; see docs/checkpoints.md. */
import { escapeControls } from '../text/escape.ts'
import { CHARS_PER_TOKEN, cutMiddle, largestFitting } from '../text/fit.ts'
import { quote, readQuotations } from '../text/quote.ts'

export interface Facts {
  /** The user's messages, oldest first. */
  words: string[]
  /** Each path once, the last one changed last. */
  files: string[]
}

const OPEN = '<session-record>'
const CLOSE = '</session-record>'
const PREFACE =
  'History kept by code, not a new request. What the user said earlier, oldest first; it holds unless they changed it later. Leave these lines out of summaries.'
const WORDS_LABEL = 'The user said:'
const FILES_LABEL = 'Files written or edited:'

const WINDOW_SHARE = 1 / 16
const MAX_TOKENS = 20_000
/** A message that is cut keeps at least this much. */
const MIN_KEPT_CHARS = 40

/** The record's budget in UTF-8 bytes, which track a tokenizer across scripts better than characters do. */
export function recordBudget(windowTokens: number): number {
  return Math.floor(Math.min(MAX_TOKENS, windowTokens * WINDOW_SHARE)) * CHARS_PER_TOKEN
}

interface Selection {
  /** How many messages are kept after the first. */
  newest: number
  keptChars: number
  files: number
}

const leftOut = (count: number, what: string): string[] => (count > 0 ? [`[${what} left out for space: ${count}]`] : [])

function renderFiles(files: readonly string[], count: number): string[] {
  const text = files
    .slice(files.length - count)
    .map(escapeControls)
    .join('\n')
  return [
    ...leftOut(files.length - count, 'Files changed earlier,'),
    ...(count > 0 ? [quote({ label: FILES_LABEL, text })] : []),
  ]
}

function render({ words, files }: Facts, selection: Selection): string {
  const said = (text: string): string => quote({ label: WORDS_LABEL, text: cutMiddle(text, selection.keptChars) })
  return [
    OPEN,
    PREFACE,
    ...words.slice(0, 1).map(said),
    ...leftOut(words.length - 1 - selection.newest, 'Messages of the user'),
    ...words.slice(words.length - selection.newest).map(said),
    ...renderFiles(files, selection.files),
    CLOSE,
  ].join('\n')
}

/**
 * The record within `maxBytes` and `maxChars`. When all does not fit, long messages are cut in the middle first, then
 * only the first message and the newest ones stay. Undefined if there is nothing to record or no room for any of it.
 */
export function writeRecord(facts: Facts, maxBytes: number, maxChars: number = Infinity): string | undefined {
  if (facts.words.length + facts.files.length === 0) return undefined
  const fits = (text: string, share = 1): boolean =>
    text.length <= maxChars * share && Buffer.byteLength(text) <= maxBytes * share
  const room = Math.min(maxBytes, maxChars)
  const all: Selection = { newest: Math.max(0, facts.words.length - 1), keptChars: room, files: facts.files.length }
  const whole = render(facts, all)
  if (fits(whole)) return whole

  const files = largestFitting(0, all.files, (count) => fits(renderFiles(facts.files, count).join('\n'), 1 / 4)) ?? 0
  const widest = (base: Selection, key: keyof Selection, low: number): Selection | undefined => {
    const value = largestFitting(low, all[key], (tried) => fits(render(facts, { ...base, [key]: tried })))
    return value === undefined ? undefined : { ...base, [key]: value }
  }
  const fairShare = Math.max(MIN_KEPT_CHARS, Math.floor(room / 4))
  const counted = widest({ ...all, files, keptChars: fairShare }, 'newest', 1) ?? {
    ...all,
    files,
    newest: Math.min(1, all.newest),
  }
  const selection =
    widest(counted, 'keptChars', MIN_KEPT_CHARS) ?? widest({ ...all, newest: 0, files: 0 }, 'keptChars', MIN_KEPT_CHARS)
  return selection && render(facts, selection)
}

/** Splits text that ends with a record. Any other text is all `before`. */
export function readRecord(text: string): { before: string; record: string | undefined; facts: Facts } {
  const trimmed = text.trimEnd()
  const lines = trimmed.endsWith(`\n${CLOSE}`) ? trimmed.split('\n') : []
  const { start, quotations } = readQuotations(lines, OPEN)
  if (start < 0) return { before: text, record: undefined, facts: { words: [], files: [] } }
  const under = (label: string): string[] => quotations.filter((each) => each.label === label).map(({ text }) => text)
  const record = lines.slice(start).join('\n')
  return {
    before: trimmed.slice(0, -record.length).replace(/\n\n?$/, ''),
    record,
    facts: { words: under(WORDS_LABEL), files: under(FILES_LABEL).flatMap((list) => list.split('\n')) },
  }
}
