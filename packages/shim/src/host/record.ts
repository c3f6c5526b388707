/** What the record needs to know of the host. */
import { recordBudget } from '../checkpoint/budget.ts'
import { compactionStart, policyFor } from './trigger.ts'
import type { PathOf } from '../session/decisions.ts'
import { tokensOf } from '../session/size.ts'
import type { Request } from '../session/types.ts'
import { automaticEngine, type Host } from './types.ts'

/** As dsh itself names an attachment to the model. Up to 0.1.1 it has no path. */
export function pathsOf(host: Host): PathOf {
  return ({ type, attachment }) => {
    try {
      const store = host.get('attachments')
      const path =
        attachment && (type === 'image' ? store?.imageHostPath?.(attachment) : store?.fileHostPath?.(attachment))
      return path && host.get('fs')?.processPathFromHostPath(path)
    } catch {
      // The store throws for an attachment that is not its own. The name still stands.
      return undefined
    }
  }
}

/** The record's budget, beside the system prompt, the tools and the tail that a compaction leaves in the window. */
export function recordBytesFor(host: Host, request: Request, windowTokens: number): number {
  const agent = host.get('agents')?.get(request.sessionId ?? '')
  const [policy, route] = [automaticEngine(host, agent)?.config, agent?.session.requestHeader()?.config]
  const start = policy && route && compactionStart(policyFor(policy, route), windowTokens, route.maxTokens)
  const fixed = tokensOf({ ...request, messages: request.messages.filter(({ role }) => role === 'system') })
  return recordBudget(windowTokens, start && start.tokens - start.retainTokens - fixed)
}
