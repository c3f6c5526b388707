/** Asks for a shorter summary. Writing it is most of a compaction's wait, and much of it would repeat the record. */
import type { Material } from '../../../checkpoint/assemble.ts'
import type { Expectation } from '../../../judge/expectation.ts'
import { isSystem, tokensOf } from '../../../session/size.ts'
import type { Request } from '../../../session/types.ts'

/** The trial behind both figures is in docs/benchmarks.md. It had no longer history. */
const DEFAULT_WORDS = 700
const MAX_HISTORY_TOKENS = 100_000

/**
 * A paragraph for the end of dsh's own instruction. It is no cap on the output, which would cut off the last sections
 * and starve a model that thinks.
 * @param summaryWords - the option.
 */
export function wordLimitFor(
  request: Request,
  expectation: Expectation,
  material: Material,
  summaryWords: number | undefined,
): string | undefined {
  if (expectation.kind !== 'checkpoint' || material.facts === undefined) return undefined
  const historyTokens = tokensOf({ messages: request.messages.filter((message) => !isSystem(message)) })
  const words = summaryWords ?? (historyTokens <= MAX_HISTORY_TOKENS ? DEFAULT_WORDS : 0)
  if (words === 0) return undefined
  return `Use at most ${words} words, and keep every section. The user's messages, this turn's calls and the list of changed files will be attached. Spend the words on findings, decisions, the exact names and values that the next steps need, and where the work stands.`
}
