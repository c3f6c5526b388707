/** What a case is made of, and the answers that several share. */
import type { TaskOptions } from '../../scenario.ts'
import { CHARS_PER_TOKEN, COMPACTION_MARKER, type SeenRequest } from '../provider.ts'
import { findings, readNextNote, SECTION_TITLES, summarize } from '../task.ts'
import { type Answer, outputCap } from '../wire.ts'

/** What a right run keeps to, beside its outcome. */
export interface Limits {
  /** Summary requests in the whole task. */
  requests?: number
  /** Steps at which a summary was asked for. */
  tries?: number
  checkpoints?: number
  /** No result is pruned and nothing is replaced. */
  untouched?: true
  /** Summary requests beyond one for each checkpoint. */
  extraRequests?: number
  /** Of any one summary request. */
  uncachedTokens?: number
  /** The session's uncached tokens, over stock's. */
  costRatio?: number
  /** Of any one checkpoint. */
  checkpointTokens?: number
  /** Every note that a checkpoint replaced was shown whole to the model that summarized it. */
  wholeHistory?: true
  /** The first request of the last compaction hits the cache. */
  endsCached?: true
  /** The log holds each main reply's input count as the provider gave it. */
  usageAsReported?: true
  /** No main request is refused, and each holds the whole AGENTS.md. */
  keepsRules?: true
  /** The shim adds no message to the conversation, as it would to mend a junk checkpoint. */
  unmended?: true
  /** With the shim: text that stderr holds. */
  warning?: string
  /** With the shim: the model that writes every summary. */
  summarizedBy?: string
}

export interface Case extends TaskOptions {
  /** What the provider does, for the docs. */
  does: string
  /** The default is `kept`. */
  right?: 'kept' | 'model-free' | 'dies'
  /** The turn may also end with the provider's error. */
  mayDie?: true
  /** It takes long for waits, not for work. */
  waits?: true
  limits?: Limits
  /** Other conditions for the current release, where it needs them to meet the same behaviour. */
  onCurrentRelease?: Pick<Case, 'contextWindow' | 'steps' | 'limits' | 'right'>
}

export type Behaviour = (request: SeenRequest) => Answer

export const K = 1024
export const SHIPPED_32K = { asShipped: true, contextWindow: 32 * K }
/** When nothing goes wrong, the shim costs what stock dsh costs. */
export const AS_CHEAP_AS_STOCK: Limits = { costRatio: 1.02, uncachedTokens: 600 }

export const HERMES_MARKUP = '<tool_call>\n{"name": "read", "arguments": {"file_path": "next.txt"}}\n</tool_call>'
export const DSML_MARKUP =
  '<｜｜DSML｜｜tool_calls>\n<｜｜DSML｜｜invoke name="read">\n</｜｜DSML｜｜invoke>\n</｜｜DSML｜｜tool_calls>'

export const summary: Behaviour = ({ prompt }) => ({ text: summarize(prompt) })
export const call: Behaviour = ({ prompt }) => readNextNote(prompt)
export const sentenceAndCall: Behaviour = (request) => ({ text: 'Let me check the file.', ...call(request) })
export const callIfCallable: Behaviour = (request) => (request.callable ? call(request) : summary(request))
export const refuse = (status: number, message: string): Answer => ({ error: { status, message } })

/** Behaves so when `holds`, and writes a good summary otherwise. */
export function when(holds: (request: SeenRequest) => boolean, behaviour: Behaviour | Answer): Behaviour {
  return (request) => {
    if (!holds(request)) return summary(request)
    return typeof behaviour === 'function' ? behaviour(request) : behaviour
  }
}

export const callWhileToolsShow: Behaviour = when(({ hasTools }) => hasTools, call)
export const preamble: Behaviour = when(({ hasTools }) => hasTools, sentenceAndCall)

/** Calls when it may, and writes the call as text when it may not but still sees tools or their results. */
export function leaking(markup: string): Behaviour {
  return (request) =>
    !request.callable && (request.hasTools || request.hasToolMessages) ? { text: markup } : callIfCallable(request)
}

export function longSummary(tokens: number): Behaviour {
  return ({ prompt }) => ({ text: summarize(prompt, SECTION_TITLES, findings(prompt, tokens * CHARS_PER_TOKEN)) })
}

export const endlessReasoning: Behaviour = ({ prompt, body }) => ({
  reasoning: findings(prompt, (outputCap(body) + 1) * CHARS_PER_TOKEN + 1),
})

/** Whether the instruction, or anything after it, asks for brevity in words. These models ignore a number. */
export function asksForBrevity({ prompt }: SeenRequest): boolean {
  return /\bbrief|\bshort(?:er)?\b/i.test(prompt.slice(prompt.lastIndexOf(COMPACTION_MARKER)))
}
