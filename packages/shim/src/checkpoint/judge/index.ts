/** Decides whether a reply to a compaction request is a summary. Pure, and linear in the reply. */
import { excerptOf } from '../../escape.ts'
import { textOf } from '../../dsh/shapes.ts'
import type { Block } from '../../dsh/types.ts'
import { DSH_CHECKPOINT, type Expectation } from './expectation.ts'
import { type Line, parseLines } from './markdown.ts'
import { MarkupWatch } from './markup-watch.ts'
import { hasMarkup, leaksMarkup } from './markup.ts'
import { readsAsHandover, readsAsSummary } from './prose.ts'
import { splitReasoning } from './reasoning.ts'
import { hasSections } from './sections.ts'

export type ReplyCause = 'tool-call' | 'markup' | 'reasoning-only' | 'empty' | 'truncated' | 'not-checkpoint'

export interface Reply {
  content: readonly Block[]
  /** Why the model stopped; `stop` if absent. */
  finish?: { kind: string }
}

export type Verdict =
  /** `content` is the reply's, with any inline reasoning moved out of the text. */
  | { ok: true; content: Block[] }
  /** `excerpt` is short and safe to print. */
  | { ok: false; cause: ReplyCause; excerpt: string }

function holdsJson(answer: string): boolean {
  try {
    const end = Math.max(answer.lastIndexOf('}'), answer.lastIndexOf(']')) + 1
    return Object.keys(JSON.parse(answer.slice(answer.search(/[{[]/), end)) as object).length > 0
  } catch {
    return false
  }
}

function meets(expectation: Expectation, answer: string, lines: readonly Line[]): boolean {
  switch (expectation.kind) {
    case 'checkpoint':
      return hasSections(lines, expectation) || (!hasMarkup(answer) && readsAsHandover(answer))
    case 'sections':
      return hasSections(lines, expectation)
    case 'json':
      return holdsJson(answer)
    case 'free-form':
      return readsAsSummary(answer) || (/^\s*\{/.test(answer) && holdsJson(answer) && /"[^"]*? [^"]*? /.test(answer))
  }
}

/** @param expectation - what the request asked for; dsh's own checkpoint by default. */
export function judge({ content, finish }: Reply, expectation: Expectation = DSH_CHECKPOINT): Verdict {
  const refuse = (cause: ReplyCause, evidence: string): Verdict => ({ ok: false, cause, excerpt: excerptOf(evidence) })
  const text = textOf(content)
  const call = content.find(({ type }) => type === 'tool-call')
  if (call !== undefined) return refuse('tool-call', `${text} ${call.name ?? ''}(${call.arguments ?? ''})`)
  if (new MarkupWatch().sees(text)) return refuse('markup', text)
  if (finish?.kind === 'tool-calls') return refuse('tool-call', text)

  const { reasoning: inline, answer } = splitReasoning(text)
  const truncated = finish?.kind === 'max-tokens'
  if (!/[^\s\p{Cf}]/u.test(answer)) {
    const reasoning = textOf(content, 'reasoning') + (inline ?? '')
    if (reasoning.trim() === '') return refuse(truncated ? 'truncated' : 'empty', '')
    return refuse(!truncated && leaksMarkup(parseLines(reasoning)) ? 'markup' : 'reasoning-only', reasoning)
  }
  if (truncated) return refuse('truncated', answer)

  const lines = parseLines(answer)
  if (leaksMarkup(lines)) return refuse('markup', answer)
  if (!meets(expectation, answer, lines)) return refuse(hasMarkup(answer) ? 'markup' : 'not-checkpoint', answer)
  if (inline === undefined) return { ok: true, content: [...content] }
  const others = content.filter(({ type }) => type !== 'text')
  return { ok: true, content: [...others, { type: 'reasoning', text: inline }, { type: 'text', text: answer }] }
}

/** Whether a reply that was cut off was on its way to being a summary, so that more room could help. */
export function isSummaryInTheMaking(text: string, expectation: Expectation): boolean {
  const { answer } = splitReasoning(text)
  const lines = answer.split('\n').filter((line) => line.trim() !== '')
  if (new Set(lines).size < lines.length / 2 || hasMarkup(answer.slice(0, 200))) return false
  if (!('titles' in expectation)) return true
  return /^(?:#|\*\*)/m.test(answer) || meets(expectation, answer, parseLines(answer))
}
