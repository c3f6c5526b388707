/** Shortens the results of the newest step, which no compaction touches. The log keeps them whole, for recall. */
import { automaticEngine, conversationOf, eventsOf, hasTool, serviceFor, windowOf } from '../../host/services.ts'
import type { Agent, Host, Session } from '../../host/types.ts'
import type { Entry } from '../../session/entry.ts'
import { entriesOf } from '../../session/messages.ts'
import { addressOf, RECALL_TOOL } from '../../session/passages.ts'
import { RESERVED_TOKENS, tokensOf } from '../../session/size.ts'
import type { Block, LogEvent, Message } from '../../session/types.ts'
import { condense } from '../../text/condense/index.ts'
import { largestFitting } from '../../text/fit.ts'
import { charsWithin, fewestTokensIn, tokensIn } from '../../text/tokens.ts'

/** A shorter result would hold little but the note. */
const MIN_RESULT_CHARS = 300
/** Text of a kind that the session has not had, such as a hex dump, may take this many times our estimate. */
const MAX_DENSITY = 3

function sumOver(entries: readonly Entry[], measure: (text: string) => number): number {
  return entries.reduce((total, { text }) => total + measure(text), 0)
}

function newestResults<Kind extends Entry>(entries: readonly Kind[]): Kind[] {
  const reply = entries.findLastIndex(({ kind }) => kind === 'call' || kind === 'assistant')
  return entries.slice(reply + 1).filter(({ kind }) => kind === 'result')
}

/** The request as it would be sent now, by our own estimate: a provider's counts may be far off. */
function measure(session: Session): { fixedTokens: number; stepTokens: number; restTokens: number } {
  const messages = session.deriveMessages()
  // dsh adds its own context again after a compaction, so that counts as fixed.
  const history = messages.flatMap(entriesOf).filter(({ kind }) => kind !== 'context')
  const historyTokens = sumOver(history, tokensIn)
  const stepTokens = sumOver(newestResults(history), tokensIn)
  const fixedTokens = tokensOf({ ...session.requestHeader(), messages }) - historyTokens
  return { fixedTokens, stepTokens, restTokens: historyTokens - stepTokens }
}

/** Images and other blocks stay. Up to dsh 0.1.5, a result's text is in a block of its own. */
function withText(blocks: readonly Block[], text: string): Block[] {
  const [first] = blocks
  if (first?.type === 'tool-result') return [{ ...first, content: withText(first.content ?? [], text) }]
  return [{ type: 'text', text }, ...blocks.filter(({ type }) => type !== 'text')]
}

/** The two events with which dsh's own pruner replaces a result. That pruner leaves results of a usual size alone. */
function prune(session: Session, { seq, data }: LogEvent, tokens: number, text: string): void {
  const message = data?.message as Message
  const range = { start: seq, end: seq }
  session.append('compaction/prune', { shadowedRange: range, shadowedSeqs: [seq], shadowedTokenCount: tokens })
  // Log format 3 renamed both ends.
  const ends = (session.header?.version ?? 0) >= 3 ? { startSeq: seq, endSeq: seq } : range
  session.append(
    'tool/result',
    { ...data, message: { ...message, content: withText(message.content, text) } },
    { surfaceOp: { op: 'replace', ...ends }, sourceEventSeqs: [seq] },
  )
}

/**
 * The results get half of what the window leaves free, so that the task has room to go on. They also lose at least
 * half their length, because the provider may take less than is known. The longest give way first.
 */
function charsForEach(results: readonly Entry[], freeTokens: number): number {
  const lengthWithin = (cap: number): number => sumOver(results, (text) => Math.min(text.length, cap))
  const freeChars = charsWithin(
    freeTokens,
    results.map(({ text }) => text),
  )
  const room = Math.floor(Math.min(lengthWithin(Infinity), freeChars) / 2)
  return largestFitting(MIN_RESULT_CHARS, room, (cap) => lengthWithin(cap) <= room) ?? MIN_RESULT_CHARS
}

/** @returns whether anything changed. */
export async function shortenStep(host: Host, agent: Agent): Promise<boolean> {
  const { session } = agent
  const meter = serviceFor(host, agent, 'tokenMeter')
  if (meter === undefined) return false
  const window = (await windowOf(host, session.requestHeader()?.config)) ?? Infinity
  const events = await eventsOf(host, session)
  const { entries, visible } = await conversationOf(host, session)
  const results = newestResults(visible)
  const cap = charsForEach(results, window - RESERVED_TOKENS - measure(session).fixedTokens)

  const tooLong = results.filter(({ text }) => text.length > cap)
  for (const result of tooLong) {
    const original = entries.find(({ seq }) => seq === result.replaces?.first) ?? result
    const rest = hasTool(session, RECALL_TOOL)
      ? `${RECALL_TOOL} finds the rest by its words, or reads it all from ${addressOf(original.seq, 0)}`
      : 'Ask for less at once to see the rest'
    const note = `[Shortened to fit the window. ${rest}]\n`
    const event = events.findLast(({ seq }) => seq === result.seq) as LogEvent
    const tokens = meter.estimateMessage(event.data?.message as Message)
    prune(session, event, tokens, note + condense(original.text, cap - note.length))
  }
  return tooLong.length > 0
}

/** Whether the newest results overflow the window with no other history, even by a thrifty tokenizer's count. */
function isOversized(session: Session, windowTokens: number): boolean {
  const messages = session.deriveMessages()
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant')
  const results = newestResults(messages.slice(lastReply + 1).flatMap(entriesOf))
  const stepTokens = sumOver(results, fewestTokensIn)
  // Most steps are far too small to need the rest measured.
  if (stepTokens < windowTokens / 16) return false
  const { fixedTokens } = measure(session)
  return fixedTokens < windowTokens && fixedTokens + stepTokens > windowTokens
}

/** dsh's own pruner gets the first try at an oversized step. */
export async function shortenOversizedStep(host: Host, agent: Agent): Promise<void> {
  const window = await windowOf(host, agent.session.requestHeader()?.config)
  if (window === undefined || !automaticEngine(host, agent) || !isOversized(agent.session, window)) return
  serviceFor(host, agent, 'toolResultPruner')?.pruneSession(agent.session)
  if (isOversized(agent.session, window)) await shortenStep(host, agent)
}

/** Whether the newest results are over `factor` times the rest, in a request that may be the largest yet. */
export function outweighsHistory(session: Session, factor: number, largestTokens: number): boolean {
  const { fixedTokens, stepTokens, restTokens } = measure(session)
  if (stepTokens <= factor * restTokens) return false
  return fixedTokens + restTokens + MAX_DENSITY * stepTokens > largestTokens
}
