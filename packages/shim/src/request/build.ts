/** Builds the request for one attempt at a summary. */
import { expectationOf } from '../checkpoint/judge/expectation.ts'
import { userMessage } from '../dsh/shapes.ts'
import type { Request } from '../dsh/types.ts'
import { gate } from './gate.ts'
import { capsAt, LAST_SHRINK_STEP } from './shrink.ts'

/**
 * `none` and `plain` are warm: dsh's own prefix, byte for byte, with or without `toolChoice: 'none'`.
 * `gate` has no tools, and so no cached prefix.
 */
export type Form = 'none' | 'plain' | 'gate'

const CORRECTIONS = {
  'text-only':
    'Tools are switched off for this reply, and a call written as text will not run either. Do not continue the task. Write the summary that the previous message asks for, in the form that it asks for, and nothing else.',
  brief:
    'Room for this reply is limited. Do not deliberate and do not call a tool. Write the summary that the previous message asks for right away, complete but brief.',
  last: 'This is the last request. The conversation is over and nothing can be run. Start your reply with the first line of the summary that was asked for, and stop after its last line.',
} as const

export interface Plan {
  form: Form
  /** A step of `capsAt`. It applies to the gate only: a cut in a warm request would break its prefix. */
  shrink: number
  /** Appended as one more user message, which leaves the prefix intact. */
  correction?: keyof typeof CORRECTIONS
  reasoningEffort?: string
  maxTokens?: number
  banToken?: string
}

/** Returns a new request; `original` and its messages are never changed. */
export function buildRequest(original: Request, plan: Plan, toolResultMaxChars: number): Request {
  const { toolChoice: _toolChoice, ...warm } = original
  const request: Request =
    plan.form === 'gate' ? gate(original, capsAt(plan.shrink, original.messages, toolResultMaxChars)) : warm
  // The agent's system prompt outlives the compaction. Another engine's may hold its instruction, so that one stays.
  if (plan.shrink === LAST_SHRINK_STEP && expectationOf(original).kind === 'checkpoint') {
    if (request.system !== undefined) delete request.system
    request.messages = request.messages.filter(({ role }) => role !== 'system')
  }
  if (plan.correction !== undefined) {
    const correction = userMessage('correction', [{ type: 'text', text: CORRECTIONS[plan.correction] }])
    request.messages = [...request.messages, correction]
  }
  if (plan.form === 'none') request.toolChoice = 'none'
  if (plan.reasoningEffort !== undefined) request.reasoningEffort = plan.reasoningEffort
  if (plan.maxTokens !== undefined) request.maxTokens = plan.maxTokens
  if (plan.banToken !== undefined) request.logitBias = { [plan.banToken]: -100 }
  return request
}
