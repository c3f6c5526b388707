/** Where a live session's compaction starts, and how near it is. */
import { isAbsurd, tokensOf } from '../session/size.ts'
import type { Route } from '../session/types.ts'
import { automaticEngine, describeModel, serviceFor } from './services.ts'
import { compactionStart, type Policy, policyFor, type Start } from './trigger.ts'
import type { Agent, Host } from './types.ts'

export interface Trigger {
  route: Route
  windowTokens: number
  policy: Policy
  /** Undefined when nothing compacts by itself, or when another engine decides. */
  start: Start | undefined
}

/** By default for the route of the last request. Undefined before the first one, and where the window is not known. */
export async function triggerOf(
  host: Host,
  agent: Agent,
  route: (Route & { maxTokens?: number }) | undefined = agent.session.requestHeader()?.config,
): Promise<Trigger | undefined> {
  if (route === undefined) return undefined
  const { context, defaultMaxTokens } = await describeModel(host, route)
  if (context === undefined) return undefined
  const windowTokens = context.contextWindow
  const policy = policyFor(automaticEngine(host, agent)?.config ?? {}, route)
  return {
    route,
    windowTokens,
    policy,
    start: compactionStart(policy, windowTokens, route.maxTokens ?? defaultMaxTokens),
  }
}

/** dsh's meter rests on the provider's last count. Where that is absurd, the estimate stands in. */
export function hasReached(host: Host, agent: Agent, tokens: number): boolean {
  const { session } = agent
  const measured = serviceFor(host, agent, 'tokenMeter')?.measure(session)
  if (measured === undefined || measured.totalTokens < tokens) return false
  const header = tokensOf({ ...session.requestHeader(), messages: [] })
  // dsh's estimate counts images and past reasoning, and ours holds for any script.
  const estimated = header + Math.max(measured.surfaceTokens, tokensOf({ messages: session.deriveMessages() }))
  return estimated >= tokens || !isAbsurd(measured.totalTokens, estimated)
}
