/** Builds the request for one attempt at a summary. */
import { entriesOf, instructionOf, usesTools, withoutImages } from '../../session/messages.ts'
import { isSystem, tokensOf } from '../../session/size.ts'
import type { Message, Request } from '../../session/types.ts'
import { charsWithin } from '../../text/tokens.ts'
import { limitsWithin } from '../tool-choice/budget.ts'
import { gate } from '../tool-choice/gate.ts'
import { withNone } from '../tool-choice/none.ts'
import type { Job, Plan, Target } from './job.ts'

const CORRECTIONS: Record<NonNullable<Plan['correction']>, string> = {
  'text-only':
    'Tools are switched off for this reply, and a call written as text will not run either. Do not continue the task. Write the summary that is asked for above, in the form that is asked for, and nothing else.',
  brief:
    'Room for this reply is limited, so be brief. Do not deliberate, quote files or call a tool. Write the summary that is asked for above right away, complete but short.',
  last: 'This is the last request. The conversation is over and nothing can be run. Start your reply with the first line of the summary that is asked for above, keep it brief, and stop after its last line.',
}

/** The lines around a transcript. */
const FRAME_CHARS = 200

function gatedWithin(request: Request, job: Job, maxTokens = Infinity): Request {
  const { toolResultMaxChars } = job
  const whole = gate(request, { toolResultMaxChars })
  if (tokensOf(whole) <= maxTokens) return whole

  const history = request.messages.slice(0, -1).filter((message) => !isSystem(message))
  const bare = {
    ...request,
    tools: [],
    messages: [...request.messages.filter(isSystem), ...request.messages.slice(-1)],
  }
  let framed: Request = request
  let fixedTokens = tokensOf(bare)
  // The agent's system prompt outlives the compaction. Another engine's may hold its instruction, so that one stays.
  if (fixedTokens > maxTokens / 2 && job.expectation.kind === 'checkpoint') {
    const { system: _system, ...rest } = request
    framed = { ...rest, messages: request.messages.filter((message) => !isSystem(message)) }
    fixedTokens = tokensOf({ ...framed, tools: [], messages: request.messages.slice(-1) })
  }
  const entries = history.flatMap(entriesOf)
  const maxChars =
    charsWithin(
      maxTokens - fixedTokens,
      entries.map(({ text }) => text),
    ) - FRAME_CHARS
  const limits = limitsWithin(entries, maxChars, toolResultMaxChars)
  return gate(limits.userMaxChars ? { ...framed, messages: framed.messages.map(withoutImages) } : framed, limits)
}

/** Some chat templates refuse a user message that does not follow one of the assistant's. */
function alternating({ messages, provider, model }: Request): Message[] {
  return messages.flatMap((message, index) => {
    const before = messages[index - 1]?.role
    if (message.role !== 'user' || usesTools(message) || (before !== 'user' && before !== 'tool')) return message
    const content = [{ type: 'text', text: 'Noted.' }]
    const id = `dsh-tool-choice-turn-${index}`
    return [{ id, role: 'assistant', content, source: { kind: 'model', provider, model } }, message]
  })
}

function corrected(request: Request, text: string): Message[] {
  const instruction = instructionOf(request)
  if (instruction === undefined) return [...request.messages]
  const content = [...instruction.content, { type: 'text', text: `\n\n${text}` }]
  return request.messages.with(-1, { ...instruction, content })
}

/** Returns a new request; dsh's own and its messages are never changed. */
export function buildRequest(job: Job, target: Target, plan: Plan): Request {
  // The gate leaves a chat without tools as it is, so there the cached prefix holds for it too.
  const keepsPrefix = plan.form === 'cached' || !job.request.tools?.length
  const { toolChoice: _toolChoice, ...base } = keepsPrefix ? target.cached : job.request
  let request: Request = { ...base, provider: target.provider, model: target.model }
  if (plan.noImages) request.messages = request.messages.map(withoutImages)
  if (plan.form === 'gated') request = gatedWithin(request, job, plan.maxInputTokens)
  if (plan.correction) request.messages = corrected(request, CORRECTIONS[plan.correction])
  if (plan.alternate) request.messages = alternating(request)
  if (plan.none) request = withNone(request)
  if (plan.effort) request.reasoningEffort = plan.effort
  if (plan.maxTokens) request.maxTokens = plan.maxTokens
  if (plan.maxTokens === Infinity) delete request.maxTokens
  if (plan.banToken && target.banToken) request.logitBias = { [target.banToken.token]: -100 }
  return request
}
