/** Decides whether a reply to a compaction request is a summary. Pure, and linear in its input. */
import { textOf } from '../session/messages.ts'
import type { Block } from '../session/types.ts'
import { excerptOf } from '../text/escape.ts'
import { DSH_CHECKPOINT, type Expectation } from './expectation.ts'
import { linesOf } from './markdown.ts'
import { MarkupWatch } from './markup-watch.ts'
import { hasMarkup, makesCall } from './markup.ts'
import { firstSentences, handsOver, isAccount, opensWithTask, speaksToUser } from './prose.ts'
import { splitReasoning } from './reasoning.ts'
import { addsNothing, loops, mostlyCopies } from './repeats.ts'
import {
  copiesTemplate,
  firstStatement,
  hasAskedSections,
  hasRewordedSections,
  leavesSectionsEmpty,
  opensFirstSection,
} from './sections.ts'
import { ABOUT_THE_REQUEST } from './wording.ts'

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
const STRING_OF_WORDS = /"[^"]*? [^"]*? /
const FILE_NAME = /\w\w\.[a-z]{1,4}\b/

/** The lines that the model wrote itself. */
function ownLines(answer: string): string[] {
  const text = answer.replace(ECHOES, '')
  if (text.length <= 2 * READ_CHARS) return linesOf(text)
  return linesOf(`${text.slice(0, READ_CHARS)}\n${text.slice(-READ_CHARS)}`)
}

function beginsSummary(text: string, expectation: Expectation): boolean {
  const lines = ownLines(text)
  return opensFirstSection(lines, expectation) || opensWithTask(lines)
}

function holdsJson(answer: string): boolean {
  try {
    const end = Math.max(answer.lastIndexOf('}'), answer.lastIndexOf(']')) + 1
    return Object.keys(JSON.parse(answer.slice(answer.search(/[{[]/), end)) as object).length > 0
  } catch {
    return false
  }
}

/** A task may itself be about summaries. Then the user has said so, or the reply names a file. */
function describesRequest(lines: readonly string[], expectation: Expectation): boolean {
  const opening = firstStatement(lines, expectation) ?? firstSentences(lines, 1).join('')
  if (!ABOUT_THE_REQUEST.test(opening)) return false
  const userSaidSo = expectation.history?.user.some(
    (said) => !said.includes('<compacted-summary>') && ABOUT_THE_REQUEST.test(said),
  )
  return !userSaidSo && !lines.some((line) => FILE_NAME.test(line))
}

function hasForm(lines: readonly string[], expectation: Expectation): boolean {
  const text = lines.join('\n')
  if (expectation.kind === 'json') return holdsJson(text)
  if (hasAskedSections(lines, expectation)) return true
  if (hasRewordedSections(lines, expectation)) return !speaksToUser(lines)
  if (mostlyCopies(lines, expectation)) return false
  if (expectation.kind !== 'free-form') return handsOver(lines, expectation.history)
  if (isAccount(lines)) return true
  if (!/^\s*\{/.test(text)) return false
  return holdsJson(text) && STRING_OF_WORDS.test(text)
}

function isSummary(lines: readonly string[], expectation: Expectation): boolean {
  if (loops(lines.join('\n'))) return false
  if (!hasForm(lines, expectation)) return false
  if (leavesSectionsEmpty(lines, expectation)) return false
  if (copiesTemplate(lines, expectation)) return false
  if (describesRequest(lines, expectation)) return false
  return !addsNothing(lines, expectation)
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
  if (new MarkupWatch().sees(text)) return refuse('markup', text)
  if (finish?.kind === 'tool-calls') return refuse('tool-call', text)

  const { reasoning: inline, answer } = splitReasoning(text, (part) => beginsSummary(part, expectation))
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
