/** Reads what came of one attempt: a summary, or a failure. */
import { roomForSummary, withoutEchoedRecord, withRecord } from '../../checkpoint/assemble.ts'
import { instructionOf, textOf } from '../../session/messages.ts'
import { believedTokensOf, fewestTokensOf, outputRoom, tokensOf } from '../../session/size.ts'
import type { Block, Request } from '../../session/types.ts'
import { inputTokens } from '../../session/usage.ts'
import { type Expectation, expectationOf } from '../../judge/expectation.ts'
import { isSummaryInTheMaking, judge } from '../../judge/index.ts'
import { excerptOf } from '../../text/escape.ts'
import { tokensIn } from '../../text/tokens.ts'
import type { StreamedReply } from './assembler.ts'
import { classify, type Failure } from './failure.ts'
import type { Job, Target } from './job.ts'

export interface Exchange {
  target: Target
  /** As the shim built it. */
  built: Request
  /** As it left, after other plugins had seen it. */
  sent: Request
  reply: StreamedReply
}

export type Outcome = { summary: Block[]; failure?: undefined } | { summary?: undefined; failure: Failure }

/** No tokenizer is this much thriftier than our estimate. */
const DROPPED_SHARE = 0.6
const MIN_DROPPED_TOKENS = 500

/** Some servers leave out what does not fit and answer all the same. Only the reported input shows it. */
function droppedInput({ target, sent, reply: { usage } }: Exchange): Failure | undefined {
  const seen = usage === undefined ? 0 : inputTokens(usage)
  const instruction = tokensOf({ ...sent, system: '', tools: [], messages: sent.messages.slice(-1) })
  // A gateway that leaves cached tokens out reports the instruction alone, and in a gated request not the system prompt.
  if (seen < 100 || (target.hidesCachedTokens && sent.tools && seen < 2 * instruction)) return undefined
  const unprompted = { ...sent, system: '', messages: sent.messages.filter(({ role }) => role !== 'system') }
  const expected = fewestTokensOf(target.hidesCachedTokens ? unprompted : sent)
  if (seen > DROPPED_SHARE * expected || expected - seen < MIN_DROPPED_TOKENS) return undefined
  const excerpt = `the server read ${seen} of about ${Math.round(expected)} tokens`
  // A server drops whole messages. Of many small ones it keeps what fits, which shows its limit.
  const bare = tokensOf({ ...sent, tools: [], messages: sent.messages.slice(-1) })
  return { kind: 'too-large', cause: 'overflow', excerpt, limit: sent.tools && seen > 4 * bare ? seen : undefined }
}

/** The least output that the window may have left. pi-ai lowers the cap by an estimate of its own. */
function leastRoom({ target, sent, reply: { usage } }: Exchange): number {
  return outputRoom(target.windowTokens, 1.1 * believedTokensOf(sent, usage))
}

/** Some gateways report `stop` for a reply that ran into its cap, or into the lower one that pi-ai put in its place. */
function stoppedAtCap(exchange: Exchange, expectation: Expectation): boolean {
  const { sent, reply } = exchange
  const [written = 0, cap = Infinity] = [reply.usage?.outputTokens, sent.maxTokens]
  if (reply.finish.kind !== 'stop' || written === 0) return false
  const text = textOf(reply.content)
  const sections = 'titles' in expectation ? expectation.titles.map((title) => text.includes(title)) : []
  const endsMidSentence = !/[.!?)`。！？）]\s*$/.test(text)
  if (written === cap) return endsMidSentence || sections.at(-1) !== true
  // The lower cap is only a guess, and a model may also leave a last section out by itself.
  const lacksHalf = 2 * sections.filter(Boolean).length <= sections.length
  const endsEarly = sections[0] === true && sections.at(-1) === false && (endsMidSentence || lacksHalf)
  return endsEarly && written >= 0.9 * Math.min(cap, leastRoom(exchange))
}

/** Why a reply was cut off, and so what could give the next one room. */
function lackOfRoom(exchange: Exchange, expectation: Expectation): Failure['suspect'] {
  const { sent, reply } = exchange
  const [text, reasoning] = [textOf(reply.content), textOf(reply.content, 'reasoning')]
  const written = reply.usage?.outputTokens || tokensIn(text + reasoning)
  const atCap = written >= 0.9 * (sent.maxTokens ?? Infinity)
  if (!atCap && written >= leastRoom(exchange)) return 'size'
  return atCap && (text.trim() === '' || isSummaryInTheMaking(text, expectation)) ? 'cap' : 'length'
}

function wholeRecordChars(job: Job): number {
  return textOf(withRecord([], { ...job, roomChars: Infinity })).length
}

export function assess(exchange: Exchange, job: Job): Outcome {
  const { built, sent, reply } = exchange
  const { failure: error, kind: finished } = reply.finish
  if (error !== undefined && finished === 'aborted') {
    return { failure: { kind: 'not-ours', cause: 'refused', excerpt: excerptOf(error.message), error } }
  }
  if (error !== undefined) {
    const tokens = tokensOf(sent)
    const overflow = job.overflow && tokens > job.overflow.aboveTokens ? job.overflow.error : undefined
    return { failure: classify(error, { tokens: tokens * job.density, maxTokens: sent.maxTokens, overflow }) }
  }
  const dropped = droppedInput(exchange)
  if (dropped !== undefined) return { failure: dropped }

  // The reply answers the instruction that left, which a plugin after this one may have replaced.
  const expectation =
    instructionOf(sent)?.content === instructionOf(built)?.content ? job.expectation : expectationOf(sent)
  const finish = stoppedAtCap(exchange, expectation) ? { kind: 'max-tokens' } : reply.finish
  const verdict = judge({ content: withoutEchoedRecord(reply.content, job), finish }, expectation)
  const text = textOf(verdict.ok ? verdict.content : reply.content)
  // dsh may ask for an earlier checkpoint alone to be summarized, step after step. That must not wear the record down.
  const room = job.hasNews ? roomForSummary(job, text) : job.roomChars - wholeRecordChars(job)
  const tooLong = text.length > room
  if (verdict.ok && !tooLong) return { summary: verdict.content }
  if (verdict.ok)
    return { failure: { kind: 'no-room', cause: 'not-smaller', excerpt: excerptOf(text), suspect: 'length' } }

  const { cause, excerpt } = verdict
  if (finish.kind === 'max-tokens' && (cause === 'truncated' || cause === 'reasoning-only')) {
    const suspect = lackOfRoom(exchange, expectation)
    return { failure: { kind: 'no-room', cause, excerpt, suspect: tooLong ? 'length' : suspect } }
  }
  return { failure: { kind: 'bad-reply', cause, excerpt, suspect: tooLong ? 'length' : undefined } }
}
