/** Reads what came of one attempt: a summary, or a failure. */
import { fitsBesideRecord, withoutEchoedRecord } from '../../../checkpoint/assemble.ts'
import { type Expectation, expectationOf } from '../../../judge/expectation.ts'
import { judge } from '../../../judge/index.ts'
import { loops } from '../../../judge/repeats.ts'
import { instructionOf, textOf } from '../../../session/messages.ts'
import { believedTokensOf, fewestTokensOf, inputTokens, isSystem, outputRoom, tokensOf } from '../../../session/size.ts'
import type { Block, Request } from '../../../session/types.ts'
import { excerptOf } from '../../../text/escape.ts'
import { classify, type Failure } from '../failure.ts'
import type { Job, Plan, Summarizer } from '../job.ts'
import type { StreamedReply } from './assembler.ts'

interface Exchange {
  summarizer: Summarizer
  plan: Plan
  /** As the shim built it. */
  built: Request
  /** As it left, after other plugins had seen it. */
  sent: Request
  reply: StreamedReply
}

type Outcome = { summary: Block[] } | { failure: Failure }

/** No tokenizer is this much thriftier than our lowest estimate. */
const DROPPED_SHARE = 0.6
const MIN_DROPPED_TOKENS = 500
/** A lower count is a gateway's placeholder. */
const MIN_REPORTED_TOKENS = 100

/** Some servers leave out what does not fit and answer all the same. Only the reported input shows it. */
function droppedInput({ summarizer, sent, reply: { usage } }: Exchange): Failure | undefined {
  const seen = usage === undefined ? 0 : inputTokens(usage)
  if (seen < MIN_REPORTED_TOKENS) return undefined
  let expected = fewestTokensOf(sent)
  if (summarizer.hidesCachedTokens) {
    // Such a gateway reports the instruction alone, and in a gated request not the system prompt.
    if (sent.tools && seen < 2 * tokensOf({ messages: sent.messages.slice(-1) })) return undefined
    expected = fewestTokensOf({ tools: sent.tools, messages: sent.messages.filter((message) => !isSystem(message)) })
  }
  if (seen > DROPPED_SHARE * expected || expected - seen < MIN_DROPPED_TOKENS) return undefined
  return { kind: 'too-large', cause: 'overflow', excerpt: `the server read ${seen} of about ${expected} tokens` }
}

/** Some gateways report `stop` for a reply that ran into its cap, or into the lower one that pi-ai put in its place. */
function stoppedAtCap({ summarizer, sent, reply }: Exchange, expectation: Expectation): boolean {
  const written = reply.usage?.outputTokens ?? 0
  if (reply.finish.kind !== 'stop' || written === 0) return false
  const text = textOf(reply.content)
  const sections = 'titles' in expectation ? expectation.titles.map((title) => text.includes(title)) : []
  const endsMidSentence = !/[.!?)`。！？）]\s*$/.test(text)
  if (written === sent.maxTokens) return endsMidSentence || sections.at(-1) !== true

  // The lower cap is only a guess, and a model may also leave a last section out by itself.
  if (sections[0] !== true || sections.at(-1) !== false) return false
  const lacksHalf = 2 * sections.filter(Boolean).length <= sections.length
  if (!endsMidSentence && !lacksHalf) return false
  const room = outputRoom(summarizer.windowTokens, 1.1 * believedTokensOf(sent, reply.usage))
  return written >= 0.9 * Math.min(sent.maxTokens ?? Infinity, room)
}

function judgeReply(exchange: Exchange, job: Job): Outcome {
  const { plan, built, sent, reply } = exchange
  // The reply answers the instruction that left, which a plugin after this one may have replaced.
  const isOurInstruction = instructionOf(sent)?.content === instructionOf(built)?.content
  const asked = isOurInstruction ? job.expectation : expectationOf(sent)
  const expectation = { ...asked, acceptsAnyForm: plan.gated && plan.reminder !== undefined }
  const finish = stoppedAtCap(exchange, expectation) ? { kind: 'max-tokens' } : reply.finish
  const verdict = judge({ content: withoutEchoedRecord(reply.content, job.material), finish }, expectation)
  if (verdict.ok) {
    if (fitsBesideRecord(verdict.content, job.material)) return { summary: verdict.content }
    // An earlier checkpoint alone has no shorter form, and stock dsh gives up on it too.
    const kind = job.material.hasNews ? 'too-long' : 'not-ours'
    return { failure: { kind, cause: 'not-smaller', excerpt: excerptOf(textOf(verdict.content)) } }
  }
  const { cause, excerpt } = verdict
  const wasCut = finish.kind === 'max-tokens' && (cause === 'truncated' || cause === 'reasoning-only')
  // More room would only make a loop longer.
  const kind = wasCut && !loops(textOf(reply.content)) ? 'no-room' : 'bad-reply'
  return { failure: { kind, cause, excerpt } }
}

export function assess(exchange: Exchange, job: Job): Outcome {
  const { failure: error, kind } = exchange.reply.finish
  if (error === undefined) {
    const failure = droppedInput(exchange)
    return failure === undefined ? judgeReply(exchange, job) : { failure }
  }
  if (kind !== 'aborted') return { failure: classify(error, job.overflow) }
  return { failure: { kind: 'not-ours', cause: 'refused', excerpt: excerptOf(error.message), error } }
}
