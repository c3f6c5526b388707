/**
 * Decides whether a reply to a compaction request is a summary, by its structure and by the instruction. It knows no
 * language. Pure, and linear in its input.
 */
import { textOf } from '../session/messages.ts'
import type { Block } from '../session/types.ts'
import { excerptOf } from '../text/escape.ts'
import { tokensIn } from '../text/tokens.ts'
import { DSH_CHECKPOINT, type Expectation } from './expectation.ts'
import { isHeading, isListItem, linesOf } from './markdown.ts'
import { hasMarkup, makesCall, leadsToMarkup } from './markup.ts'
import { splitReasoning } from './reasoning.ts'
import { addsNothing, loops, mostlyCopies, restatesUser } from './repeats.ts'
import { copiesTemplate, hasAskedSections, hasAskedShape, opensFirstSection } from './sections.ts'

export type ReplyCause = 'tool-call' | 'markup' | 'reasoning-only' | 'empty' | 'truncated' | 'not-checkpoint'

export interface Reply {
  content: readonly Block[]
  /** Why the model stopped; `stop` if absent. */
  finish?: { kind: string }
}

export type Verdict =
  /** `content` is the reply's, byte for byte, but for a leading reasoning block that is moved out of the text. */
  | { ok: true; content: Block[] }
  /** `excerpt` is short and safe to print. */
  | { ok: false; cause: ReplyCause; excerpt: string }

/** Of a longer reply, this much is read from each end. */
const READ_CHARS = 100_000
/** The earlier checkpoint's frame and record, which a model may echo. */
const ECHOES = /^<session-record>\r?$[^]*?(?:^<\/session-record>|(?![^]))|^<\/?compacted-summary>/gm
/** A plain word, which call syntax has few of, or two letters of a script that is written without spaces. */
const WORD = /(?<=^|[\s"])[\p{L}\p{M}'’-]+[.,;:!]?(?!\S)|\p{Lo}\p{M}?\p{Lo}/gu
const MIN_WORDS = 3
/** A shorter reply is a turn in the conversation: under an instruction that asks for no form, and in place of sections. */
const MIN_TOKENS = { freeForm: 14, otherForm: 50 }

function ownLines(answer: string): string[] {
  const text = answer.replace(ECHOES, '')
  if (text.length <= 2 * READ_CHARS) return linesOf(text)
  return linesOf(`${text.slice(0, READ_CHARS)}\n${text.slice(-READ_CHARS)}`)
}

function holdsJson(answer: string): boolean {
  try {
    const end = Math.max(answer.lastIndexOf('}'), answer.lastIndexOf(']')) + 1
    return Object.keys(JSON.parse(answer.slice(answer.search(/[{[]/), end)) as object).length > 0
  } catch {
    return false
  }
}

/** A bullet may hold an open question. */
function endsInQuestionOrLeadUp(lines: readonly string[]): boolean {
  const last = lines.at(-1)?.trimEnd() ?? ''
  return /[?？:：]$/.test(last) && !isListItem(last)
}

function hasForm(lines: readonly string[], expectation: Expectation): boolean {
  const text = lines.join('\n')
  if (expectation.kind === 'json') return holdsJson(text)
  if (hasAskedSections(lines, expectation)) return true
  if (endsInQuestionOrLeadUp(lines)) return false
  if (hasAskedShape(lines, expectation)) return true
  if ((text.match(WORD)?.length ?? 0) < MIN_WORDS || mostlyCopies(lines, expectation)) return false
  // A stored checkpoint comes with no history, and checkpoint/verdict.ts has its own rule for a short one.
  if (expectation.kind === 'free-form') return !expectation.history || tokensIn(text) >= MIN_TOKENS.freeForm
  if (!expectation.acceptsAnyForm || tokensIn(text) < MIN_TOKENS.otherForm) return false
  if (!restatesUser(text, expectation.history)) return false
  // A sentence with labels under it is how a model answers the user. Under the asked titles, only empty sections are left.
  if (!lines.some(isHeading)) return true
  return isHeading(lines[0] ?? '') && !('titles' in expectation && text.includes(expectation.titles[0] ?? ''))
}

function isSummary(lines: readonly string[], expectation: Expectation): boolean {
  if (loops(lines.join('\n')) || !hasForm(lines, expectation)) return false
  return !copiesTemplate(lines, expectation) && !addsNothing(lines, expectation)
}

function refuse(cause: ReplyCause, evidence: string): Verdict {
  return { ok: false, cause, excerpt: excerptOf(evidence) }
}

function refuseWithoutAnswer(reasoning: string, truncated: boolean): Verdict {
  if (reasoning.trim() === '') return refuse(truncated ? 'truncated' : 'empty', '')
  if (!truncated && makesCall(ownLines(reasoning))) return refuse('markup', reasoning)
  return refuse('reasoning-only', reasoning)
}

/** @param expectation - what the request asked for; dsh's own checkpoint by default. */
export function judge({ content, finish }: Reply, expectation: Expectation = DSH_CHECKPOINT): Verdict {
  const text = textOf(content)
  const call = content.find(({ type }) => type === 'tool-call')
  if (call !== undefined) return refuse('tool-call', `${text} ${call.name ?? ''}(${call.arguments ?? ''})`)
  if (leadsToMarkup(text)) return refuse('markup', text)
  if (finish?.kind === 'tool-calls') return refuse('tool-call', text)

  const { reasoning: inline, answer } = splitReasoning(text, (part) => opensFirstSection(ownLines(part), expectation))
  const truncated = finish?.kind === 'max-tokens'
  const isBlank = !/[^\s\p{Cf}]/u.test(answer)
  if (isBlank) return refuseWithoutAnswer(textOf(content, 'reasoning') + (inline ?? ''), truncated)
  if (truncated) return refuse('truncated', answer)

  const lines = ownLines(answer)
  if (makesCall(lines)) return refuse('markup', answer)
  if (!isSummary(lines, expectation)) return refuse(hasMarkup(answer) ? 'markup' : 'not-checkpoint', answer)
  if (inline === undefined) return { ok: true, content: [...content] }
  const others = content.filter(({ type }) => type !== 'text')
  return { ok: true, content: [...others, { type: 'reasoning', text: inline }, { type: 'text', text: answer }] }
}
