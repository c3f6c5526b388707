/** Gives `recall_history` to the agents that the shim serves. */
import { recall, type Recalled } from '../recall/index.ts'
import { RECALL_TOOL } from '../recall/passages.ts'
import { type Agent, type Host, PROGRAM_TOOL, type Tool } from './host.ts'
import { conversationOf } from './log.ts'
import { guarded, type Mount } from './mount.ts'
import { ASSUMED_WINDOW_TOKENS } from './prepare.ts'
import { triggerOf } from './trigger.ts'

export async function recallFor(host: Host, agent: Agent, query: unknown): Promise<Recalled> {
  const [conversation, trigger] = await Promise.all([conversationOf(host, agent.session), triggerOf(host, agent)])
  return recall(conversation, query, trigger?.windowTokens ?? ASSUMED_WINDOW_TOKENS)
}

/** Its schema is in every request, so each word costs. dsh does not check the arguments against it. */
const toolFor = (host: Host): Tool => ({
  name: RECALL_TOOL,
  description: 'Search what compaction hid.',
  parameters: { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] },
  output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] },
  execute: async (input, { agent }) => (await recallFor(host, agent, input?.query)).text,
})

/**
 * Each agent gets the tool in its own scope, since it depends on the agent's preset and on its other tools. That happens
 * just before dsh puts a request together, so the first one has it and the cache holds.
 * @param ownerOf - the mount that serves a session.
 */
export function offerRecall(host: Host, ownerOf: (sessionId: string) => Mount | undefined): void {
  const withdrawals = new Map<string, () => void>()
  const withdraw = (sessionId: string): void => {
    withdrawals.get(sessionId)?.()
    withdrawals.delete(sessionId)
  }
  const settle = (sessionId: string): void => {
    const agent = host.get('agents')?.get(sessionId)
    const tools = agent?.ctx.get('tools')
    if (!agent || !tools) return
    const names = tools.schemas(agent).map(({ name }) => name)
    const hasOthers = names.some((name) => name !== RECALL_TOOL && name !== PROGRAM_TOOL)
    if (!hasOthers || !ownerOf(sessionId)?.settings.recall) withdraw(sessionId)
    else if (!names.includes(RECALL_TOOL)) withdrawals.set(sessionId, tools.register(toolFor(host)))
  }
  host.on(
    'session/event',
    ({ id }, { type }) => void ((type === 'turn/start' || type === 'step/end') && guarded(() => settle(id))),
    { global: true },
  )
  host.on('session/disposed', ({ id }) => withdraw(id), { global: true })
  host.effect(() => () => [...withdrawals.keys()].forEach(withdraw))
}
