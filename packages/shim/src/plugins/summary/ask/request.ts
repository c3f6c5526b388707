/** Builds the request for one attempt at a summary. */
import type { Material } from '../../../checkpoint/assemble.ts'
import type { Expectation } from '../../../judge/expectation.ts'
import { entriesOf, instructionOf, withoutImages } from '../../../session/messages.ts'
import { isSystem, tokensOf } from '../../../session/size.ts'
import type { Message, Request } from '../../../session/types.ts'
import { charsWithin } from '../../../text/tokens.ts'
import { capsWithin } from '../../tool-choice/budget.ts'
import { gate } from '../../tool-choice/gate.ts'
import type { Job, Plan, Summarizer } from '../job.ts'

const REMINDERS: Record<NonNullable<Plan['reminder']>, string> = {
  'text-only':
    'Tools are switched off for this reply, and a call written as text will not run either. Do not continue the task. Write the summary that is asked for above, in the form that is asked for, and nothing else.',
  brief:
    'Room for this reply is limited, so be brief. Do not deliberate, quote files or call a tool. Write the summary that is asked for above right away, complete but short.',
  last: 'This is the last request. The conversation is over and nothing can be run. Start your reply with the first line of the summary that is asked for above, keep it brief, and stop after its last line.',
}

const FRAME_CHARS = 200

function withoutSystemPrompt({ system: _system, ...request }: Request): Request {
  return { ...request, messages: request.messages.filter((message) => !isSystem(message)) }
}

function fixedTokensOf({ system, messages }: Request): number {
  return tokensOf({ system, messages: [...messages.filter(isSystem), ...messages.slice(-1)] })
}

function gatedWithin(request: Request, job: Job, maxTokens = Infinity): Request {
  const { toolResultMaxChars } = job
  const whole = gate(request, { toolResultMaxChars })
  if (tokensOf(whole) <= maxTokens) return whole

  // The agent's system prompt outlives the compaction. Another engine's may hold its instruction, so that one stays.
  const dropsPrompt = fixedTokensOf(request) > maxTokens / 2 && job.expectation.kind === 'checkpoint'
  const kept = dropsPrompt ? withoutSystemPrompt(request) : request
  const entries = withoutSystemPrompt(request).messages.slice(0, -1).flatMap(entriesOf)
  const texts = entries.map(({ text }) => text)
  const caps = capsWithin(
    entries,
    charsWithin(maxTokens - fixedTokensOf(kept), texts) - FRAME_CHARS,
    toolResultMaxChars,
  )
  return gate(caps.userMaxChars ? { ...kept, messages: kept.messages.map(withoutImages) } : kept, caps)
}

function withParagraph(request: Request, text: string): readonly Message[] {
  const instruction = instructionOf(request)
  if (instruction === undefined) return request.messages
  const content = [...instruction.content, { type: 'text', text: `\n\n${text}` }]
  return request.messages.with(-1, { ...instruction, content })
}

/** The gate leaves a chat without tools as it is, so there the cached prefix holds for it too. */
export function keepsPrefix(job: Job, plan: Plan): boolean {
  return !plan.gated || !job.request.tools?.length
}

/** Returns a new request; dsh's own and its messages are never changed. */
export function buildRequest(job: Job, summarizer: Summarizer, plan: Plan): Request {
  const { toolChoice: _toolChoice, ...base } = keepsPrefix(job, plan) ? summarizer.prefixRequest : job.request
  let request: Request = { ...base, provider: summarizer.provider, model: summarizer.model }
  if (job.wordLimit) request.messages = withParagraph(request, job.wordLimit)
  if (plan.noImages) request.messages = request.messages.map(withoutImages)
  if (plan.gated) request = gatedWithin(request, job, plan.maxInputTokens)
  if (plan.reminder) request.messages = withParagraph(request, REMINDERS[plan.reminder])
  if (plan.none) request.toolChoice = 'none'
  if (plan.effort) request.reasoningEffort = plan.effort
  if (plan.maxTokens) request.maxTokens = plan.maxTokens
  if (plan.maxTokens === Infinity) delete request.maxTokens
  if (plan.banToken && summarizer.banToken) request.logitBias = { [summarizer.banToken.token]: -100 }
  return request
}

/** The trial behind both figures is in docs/benchmarks.md. It had no longer history. */
const DEFAULT_WORDS = 700
const MAX_HISTORY_TOKENS = 100_000

/**
 * A paragraph for the end of dsh's own instruction, terse since no cache holds it. It is no cap on the output, which
 * would cut off the last sections and starve a model that thinks.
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
  return `Use at most ${words} words: findings, decisions, exact names and values, status. User messages, calls and changed files get attached.`
}
