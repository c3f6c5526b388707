/** Shortens the results of the newest step, which no compaction touches. The log keeps them whole, for recall. */
import { Conversation } from '../../session/conversation.ts'
import type { Entry } from '../../session/entry.ts'
import { entriesOf } from '../../session/messages.ts'
import { RESERVED_TOKENS, tokensOf } from '../../session/size.ts'
import type { Block, LogEvent, Message } from '../../session/types.ts'
import { addressOf } from '../recall/excerpts.ts'
import { RECALL_TOOL } from '../../session/passages.ts'
import { condense } from '../../text/condense/index.ts'
import { largestFitting } from '../../text/fit.ts'
import { charsWithin, fewestTokensIn, tokensIn } from '../../text/tokens.ts'
import { type Agent, automaticEngine, hasTool, type Host, serviceFor, type Session } from '../../host/types.ts'
import { eventsOf } from '../../host/log.ts'
import type { Mount } from '../../host/mount.ts'
import { testRoute } from '../../host/test-route.ts'
import { triggerOf } from '../small-window/index.ts'

/** Less would hold little but the note. */
const MIN_RESULT_CHARS = 300
const DWARFS = 4
/** Text of a kind that the session has not had, such as a hex dump, may take this many times our estimate. */
const MAX_DENSITY = 3

const charsIn = (entries: readonly Entry[], cap = Infinity): number =>
  entries.reduce((total, { text }) => total + Math.min(text.length, cap), 0)

function newestResults<Kind extends Entry>(entries: readonly Kind[]): Kind[] {
  const reply = entries.findLastIndex(({ kind }) => kind === 'call' || kind === 'assistant')
  return entries.slice(reply + 1).filter(({ kind }) => kind === 'result')
}

/** The request as it would be sent now, by our own estimate: a provider's counts may be far off. */
function measure(session: Session): { fixedTokens: number; stepTokens: number; restTokens: number } {
  const sum = (entries: readonly Entry[]): number => entries.reduce((total, { text }) => total + tokensIn(text), 0)
  const messages = session.deriveMessages()
  // dsh adds its own context again after a compaction, so that counts as fixed.
  const history = messages.flatMap(entriesOf).filter(({ kind }) => kind !== 'context')
  const stepTokens = sum(newestResults(history))
  const fixedTokens = tokensOf({ ...session.requestHeader(), messages }) - sum(history)
  return { fixedTokens, stepTokens, restTokens: sum(history) - stepTokens }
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
 * The results get half of what `windowTokens` leaves free, so that the task has room to go on. They also lose at least
 * half their length, because the provider may take less than is known. The longest give way first.
 * @returns whether anything changed.
 */
async function shortenStep(host: Host, agent: Agent, windowTokens: number): Promise<boolean> {
  const { session } = agent
  const meter = serviceFor(host, agent, 'tokenMeter')
  if (meter === undefined) return false
  const events = await eventsOf(host, session)
  const { entries, visible } = new Conversation(events)
  const results = newestResults(visible)
  const freeTokens = windowTokens - RESERVED_TOKENS - measure(session).fixedTokens
  const free = charsWithin(
    freeTokens,
    results.map(({ text }) => text),
  )
  const room = Math.floor(Math.min(charsIn(results), free) / 2)
  const cap = largestFitting(MIN_RESULT_CHARS, room, (chars) => charsIn(results, chars) <= room) ?? MIN_RESULT_CHARS

  const tooLong = results.filter(({ text }) => text.length > cap)
  for (const result of tooLong) {
    const original = entries.find(({ seq }) => seq === result.replaces?.first) ?? result
    const rest = hasTool(host, agent, RECALL_TOOL)
      ? `${RECALL_TOOL} finds the rest by its words, or reads it all from ${addressOf(original.seq, 0)}`
      : 'Ask for less at once to see the rest'
    const note = `[Shortened to fit the window. ${rest}]\n`
    const event = events.find(({ seq }) => seq === result.seq) as LogEvent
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
  const stepTokens = results.reduce((total, { text }) => total + fewestTokensIn(text), 0)
  // This runs before every step, and most are far too small to need the rest measured.
  if (stepTokens < windowTokens / 16) return false
  const { fixedTokens } = measure(session)
  return fixedTokens < windowTokens && fixedTokens + stepTokens > windowTokens
}

/** Before a step. dsh's own pruner gets the first try. */
export async function shortenOversizedStep(host: Host, agent: Agent): Promise<void> {
  const { windowTokens = Infinity } = (await triggerOf(host, agent)) ?? {}
  if (!automaticEngine(host, agent) || !isOversized(agent.session, windowTokens)) return
  serviceFor(host, agent, 'toolResultPruner')?.pruneSession(agent.session)
  if (isOversized(agent.session, windowTokens)) await shortenStep(host, agent, windowTokens)
}

/**
 * For an overflow that is established. Before dsh's recovery, the results must dwarf the rest of the history, so that
 * a compaction could free little. Once that has failed, it is enough that they outweigh it.
 * dsh gives its overflow code to some other errors too, so the request must also be able to be the largest yet, on a
 * route that answers.
 * @returns whether the request is worth sending again.
 */
export async function shortenAtOverflow(mount: Mount, agent: Agent, recovery: 'ahead' | 'failed'): Promise<boolean> {
  const { host, sessions } = mount
  const { fixedTokens, stepTokens, restTokens } = measure(agent.session)
  if (stepTokens <= restTokens * (recovery === 'ahead' ? DWARFS : 1)) return false
  const route = agent.session.requestHeader()?.config
  const last = route && sessions.of(agent.session.id).gauge.on(route)
  if (fixedTokens + restTokens + MAX_DENSITY * stepTokens <= (last?.largestTokens ?? 0)) return false
  if ((await testRoute(mount, agent.session.id, 'known')) === false) return false
  return shortenStep(host, agent, (await triggerOf(host, agent))?.windowTokens ?? Infinity)
}
