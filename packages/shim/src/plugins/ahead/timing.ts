/** When a summary is worth writing ahead, and which messages it replaces in the end. */
import { recordTokens } from '../../checkpoint/budget.ts'
import { hasReached, triggerOf } from '../../host/pressure.ts'
import { conversationOf, serviceFor } from '../../host/services.ts'
import * as spans from '../../host/span.ts'
import type { Agent, Host, Step } from '../../host/types.ts'
import { textOf, toolResultsIn } from '../../session/messages.ts'
import { ADAPTER_MARGIN, outputRoom, tokensOf } from '../../session/size.ts'
import type { Request } from '../../session/types.ts'
import { tokensIn } from '../../text/tokens.ts'
import type { Preparation } from './preparation.ts'

/** About the length of dsh's own summary. */
const USUAL_SUMMARY_TOKENS = 3000
const INSTRUCTION_TOKENS = 600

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

/**
 * dsh keeps a tail, so the span that it will summarize is known one tail before its trigger.
 * @param density - the provider's count over our estimate.
 */
export async function isTimeToPrepare(host: Host, agent: Agent, main: Request, density: number): Promise<boolean> {
  const trigger = await triggerOf(host, agent)
  if (trigger?.start === undefined) return false
  const { start, windowTokens } = trigger
  if (!hasReached(host, agent, start.tokens - start.retainTokens)) return false
  const requestTokens = Math.max(density, ADAPTER_MARGIN) * tokensOf(main) + INSTRUCTION_TOKENS
  if (outputRoom(windowTokens, requestTokens) < USUAL_SUMMARY_TOKENS) return false

  const visible = await spans.visibleIn(host, agent)
  const fixedTokens = density * spans.fixedIn(agent, visible)
  if (fixedTokens > MAX_FIXED_SHARE * start.tokens) return false
  const point =
    start.tokens - spans.tailOf(start, start.tokens - fixedTokens) + density * prunableTokens(host, agent, main)
  return hasReached(host, agent, point) && spans.isWorthCompacting(visible, start, density)
}

/**
 * Compacts the part of dsh's span that the summary covers; dsh's own may reach a step further. It does so only if the
 * session then falls below the trigger, since a second compaction would find no cache.
 */
export async function compactCovered(host: Host, step: Step, preparation: Preparation, density: number): Promise<void> {
  const { agent } = step
  const { start, windowTokens = 0 } = (await triggerOf(host, agent)) ?? {}
  if (start === undefined) return
  const span = await spans.spanAfterPruning(host, agent, start)
  if (span.length === 0) return
  const lastCovered = (await conversationOf(host, agent.session)).placeOfMessage(preparation.lastMessageId) ?? -1
  const isCovered = ({ seq, entries: [first] }: spans.Priced): boolean =>
    first !== undefined && (first.replaces?.last ?? seq) <= lastCovered
  const covered = span.slice(0, span.findLastIndex(isCovered) + 1)
  if (!spans.isWorthCompacting(covered, start, density)) return

  const written = preparation.summary?.summary
  const summaryTokens = written === undefined ? USUAL_SUMMARY_TOKENS : tokensIn(textOf(written))
  const checkpointTokens = summaryTokens + recordTokens(windowTokens)
  if (hasReached(host, agent, start.tokens + spans.removedBy(covered) - checkpointTokens)) return
  await spans.compactSpan(host, step, covered)
}
