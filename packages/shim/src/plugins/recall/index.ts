/**
 * Searches what compaction hid, for the model through the `recall_history` tool (tool.ts), and for the user through
 * `/compaction recall` (command.ts).
 *
 * Hooks: `system-prompt/assemble`, `agent/pre-step`, `agent/request-error`, `session/event`, the `tools` service.
 */
import { conversationOf } from '../../host/log.ts'
import { sessionWindow } from '../../host/services.ts'
import type { Shared } from '../../host/shared.ts'
import type { Child } from '../../host/supervisor.ts'
import type { Agent, Host } from '../../host/types.ts'
import { recall, type Recalled } from './answer.ts'
import { handleCommand } from './command.ts'
import { handOver } from './hand-over.ts'
import { offerTool } from './tool.ts'

export const name = 'recall'
export const optional: Child['optional'] = { feature: 'Recall', needs: ['sessions', 'log', 'tools', 'systemPrompt'] }

export function apply(host: Host, shared: Shared): void {
  async function search(agent: Agent, query: unknown): Promise<Recalled> {
    const windowTokens = await sessionWindow(host, agent)
    return recall(await conversationOf(host, agent.session), query, windowTokens)
  }
  offerTool(host, shared, search)
  handleCommand(host, shared, search)
  handOver(host, shared, search)
}
