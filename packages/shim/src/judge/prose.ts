/** Tells an account of a conversation from a turn in it, for text that has no sections to go by. */
import { tokensIn } from '../text/tokens.ts'
import type { History } from './expectation.ts'
import { isListItem, linesOf } from './markdown.ts'
import { MOST_WORDS, shareRestated } from './repeats.ts'
import {
  ACKNOWLEDGING,
  ANNOUNCING,
  PERSONAL,
  REFUSAL,
  TASK_SENTENCE,
  TURNING,
  WORK_AHEAD,
  WORK_SO_FAR,
} from './wording.ts'

const LEAD_IN = /^(?:#.{0,60}|.{0,100}[:：]\**\s*|(?=.{0,80}$).*(?:summar|checkpoint|总结|摘要).*)$/i
const SENTENCE_END = /(?<=[.!?])\s|(?<=[。！？])(?=.)|\n/
const SHORT_REPLY_CHARS = 200
const OPENING_CHARS = 2000
const MIN_WORDS = 3
/** Less prose than this is a turn in the conversation, and stands for no sections. */
const MIN_HANDOVER = { sentences: 3, tokens: 50 }
/** A user's message with fewer words than this is restated by many an ordinary answer. */
const MIN_RESTATED_WORDS = 8

const isLeadIn = (line: string): boolean => LEAD_IN.test(line) && !TASK_SENTENCE.test(line)

function bodyOf(lines: readonly string[]): string {
  const [first = ''] = lines
  const body = lines.length > 1 && isLeadIn(first) ? lines.slice(1) : lines
  return body.join('\n').trim()
}

/** Counts plain words, which call syntax has few of. Scripts written without spaces count two characters a word. */
function wordCount(text: string): number {
  const spaced = text.match(/(?<!\S)[\p{L}\p{M}'’-]+[.,;:!]?(?!\S)/gu)?.length ?? 0
  return spaced + (text.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu)?.length ?? 0) / 2
}

export const firstSentences = (lines: readonly string[], count: number): string[] =>
  bodyOf(lines).slice(0, OPENING_CHARS).split(SENTENCE_END, count)

/** Whether the first two sentences say what the user wants. */
export function opensWithTask(lines: readonly string[]): boolean {
  return firstSentences(lines, 2).some((sentence) => TASK_SENTENCE.test(sentence))
}

/** Whether the reply opens as an answer does, or ends in a question or a lead-up. A bullet may hold an open question. */
export function speaksToUser(lines: readonly string[]): boolean {
  if (ACKNOWLEDGING.test(bodyOf(lines))) return true
  const last = lines.at(-1)?.trimEnd() ?? ''
  return /[?？:：]$/.test(last) && !isListItem(last)
}

/** Some words that are no refusal, question or next turn. */
export function isAccount(lines: readonly string[]): boolean {
  const text = bodyOf(lines)
  if (REFUSAL.test(lines[0] ?? '') || REFUSAL.test(text)) return false
  if (speaksToUser(lines)) return false
  const sentences = text.split(SENTENCE_END)
  // An account may say what comes next, but only once it has said something else.
  const [firstSentence = ''] = sentences
  const saysMore = text.length > SHORT_REPLY_CHARS || opensWithTask(lines)
  const opening = saysMore ? firstSentence : text
  if (ANNOUNCING.test(opening) || TURNING.test(opening)) return false
  const goesOn = TURNING.test(sentences.at(-1)?.replace(/let me know|hope/i, '') ?? '')
  return !goesOn && wordCount(text.slice(0, OPENING_CHARS)) >= MIN_WORDS
}

/** A sentence or two that announce a step, or say neither what the task is nor where it stands. */
export function isRemark(text: string): boolean {
  const lines = linesOf(text)
  const sentences = bodyOf(lines).split(SENTENCE_END)
  if (sentences.length >= MIN_HANDOVER.sentences || tokensIn(text) >= MIN_HANDOVER.tokens) return false
  if (ANNOUNCING.test(sentences.at(-1) ?? '')) return true
  if (opensWithTask(lines)) return false
  return !(WORK_SO_FAR.test(text) && WORK_AHEAD.test(text))
}

/** For a model that ignores the sections: a paragraph that states the task, or says what is done and what is left. */
export function handsOver(lines: readonly string[], history: History | undefined): boolean {
  const text = bodyOf(lines)
  const sentences = text.split(SENTENCE_END)
  if (sentences.length < MIN_HANDOVER.sentences || tokensIn(text) < MIN_HANDOVER.tokens) return false
  if (!isAccount(lines) || ANNOUNCING.test(sentences.at(-1) ?? '')) return false
  if (opensWithTask(lines)) return true
  // With no such opening, only one paragraph that is addressed to nobody can be told from a turn.
  if (text.includes('\n') || PERSONAL.test(text)) return false
  const saysProgress = WORK_SO_FAR.test(text)
  const saysRemainder = WORK_AHEAD.test(text)
  if (saysProgress && saysRemainder) return true
  const minShare = saysProgress || saysRemainder ? MOST_WORDS : 1
  const userSentences = history?.user.flatMap((said) => said.split(SENTENCE_END)) ?? []
  return shareRestated(sentences[0] ?? '', userSentences, MIN_RESTATED_WORDS) >= minShare
}
