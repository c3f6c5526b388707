/** When a summary is worth writing ahead, of which messages, and which of them it replaces in the end. */
import { conversationOf } from '../../host/log.ts'
import { hasReached, triggerOf } from '../../host/pressure.ts'
import { serviceFor } from '../../host/services.ts'
import { fixedIn, freedBy, type Priced, spanToCompact, tailOf, usefulTokens, visibleIn } from '../../host/span.ts'
import type { Agent, Host } from '../../host/types.ts'
import { textOf, toolResultsIn } from '../../session/messages.ts'
import { outputRoom, tokensOf } from '../../session/size.ts'
import type { Message, Request } from '../../session/types.ts'
import { tokensIn } from '../../text/tokens.ts'

/** A request that leaves less of the window than this for the reply would get a worse summary than dsh's own. */
const REPLY_SHARE = 1 / 8

/** With more of the trigger fixed, compactions come every few steps, and a summary is out of date before it is used. */
const MAX_FIXED_SHARE = 1 / 2

/** What dsh's pruner will free at the trigger, before any summary is asked for. */
function prunableTokens(host: Host, agent: Agent, { messages }: Request): number {
  const pruner = serviceFor(host, agent, 'toolResultPruner')
  let tokens = 0
  for (const result of messages.flatMap(toolResultsIn)) {
    const pruned = pruner?.pruneContent?.(result)
    if (pruned) tokens += tokensIn(textOf(result)) - tokensIn(textOf(pruned))
  }
  return tokens
}

/** Without as many of the newest whole steps as `tokens` allows. */
function withoutNewest(messages: readonly Message[], tokens: number): readonly Message[] {
  let end = messages.length
  for (let index = messages.length - 1; index > 0; index--) {
    if (tokensOf({ messages: messages.slice(index) }) > tokens) break
    if (messages[index]?.role === 'assistant') end = index
  }
  return messages.slice(0, end)
}

/**
 * dsh keeps a tail, so the span that it will summarize is known one tail before its trigger.
 * @param density - the provider's count over our estimate.
 * @returns the messages of `main` to summarize now, or undefined if it is too early.
 */
export async function messagesToPrepare(
  host: Host,
  agent: Agent,
  main: Request,
  density: number,
): Promise<readonly Message[] | undefined> {
  const trigger = await triggerOf(host, agent)
  if (trigger?.start === undefined) return undefined
  const { start, windowTokens } = trigger
  if (!hasReached(host, agent, start.tokens - start.retainTokens)) return undefined

  const visible = await visibleIn(host, agent)
  const fixedTokens = density * (tokensOf({ ...main, messages: [] }) + fixedIn(visible))
  if (fixedTokens > MAX_FIXED_SHARE * start.tokens) return undefined
  const point = start.tokens - tailOf(start, start.tokens - fixedTokens) + density * prunableTokens(host, agent, main)
  if (!hasReached(host, agent, point) || freedBy(visible) * density < usefulTokens(start)) return undefined

  const tokens = density * tokensOf(main)
  if (outputRoom(windowTokens, tokens) >= REPLY_SHARE * windowTokens) return main.messages
  return withoutNewest(main.messages, (tokens - point) / density)
}

/**
 * At the trigger, prunes as dsh would. If that is not enough, gives the part of dsh's span that the summary covers.
 * @param lastMessageId - of the last message that it covers.
 */
export async function spanToHandOver(
  host: Host,
  agent: Agent,
  lastMessageId: string | undefined,
  density: number,
): Promise<Priced[]> {
  const start = (await triggerOf(host, agent))?.start
  if (start === undefined || !hasReached(host, agent, start.tokens)) return []
  serviceFor(host, agent, 'toolResultPruner')?.pruneSession(agent.session)
  if (!hasReached(host, agent, start.tokens)) return []

  const lastCovered = (await conversationOf(host, agent.session)).placeOfMessage(lastMessageId) ?? -1
  const span = spanToCompact(await visibleIn(host, agent), start)
  const isCovered = ({ seq, entries: [first] }: Priced): boolean =>
    first !== undefined && (first.replaces?.last ?? seq) <= lastCovered
  const covered = span.slice(0, span.findLastIndex(isCovered) + 1)
  // Too small a part is kept for later, or left to dsh's own trigger, which gets this summary too if it covers its span.
  return freedBy(covered) * density >= usefulTokens(start) ? covered : []
}
