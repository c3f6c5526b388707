/** Gives `recall_history` to the agents that the shim serves. */
import { PROGRAM_TOOL } from '../../host/services.ts'
import type { Shared } from '../../host/shared.ts'
import { guarded } from '../../host/stderr.ts'
import type { Agent, Assembly, AssemblyContext, Host, Session, Tool } from '../../host/types.ts'
import { RECALL_TOOL } from '../../session/passages.ts'
import { isSystem } from '../../session/size.ts'
import type { Search } from './answer.ts'

/** Its schema is in every request, so each word costs. dsh does not check the arguments against it. */
const toolFor = (search: Search): Tool => ({
  name: RECALL_TOOL,
  description: 'Search what compaction hid.',
  parameters: { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] },
  output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] },
  execute: async (input, { agent }) => (await search(agent, input?.query)).text,
})

/** Whether the session's last request offered the tool. In code mode, the system prompt lists the tools. */
function wasOffered(session: Session): boolean {
  const { tools = [], system } = session.requestHeader() ?? {}
  const names = tools.map(({ name }) => name)
  if (names.includes(RECALL_TOOL)) return true
  if (!names.includes(PROGRAM_TOOL)) return false
  return JSON.stringify([system, session.deriveMessages().filter(isSystem)]).includes(RECALL_TOOL)
}

/**
 * Each agent gets the tool in its own scope, since it depends on the agent's preset and on its other tools. A change
 * of tools loses the cache, and some providers refuse it. So the tool comes or goes only with a session's first request,
 * and with the first after a compaction.
 */
export function offerTool(host: Host, { ownerOf }: Shared, search: Search): void {
  const withdrawals = new Map<string, () => void>()
  const justCompacted = new WeakSet<Session>()
  const assembled = new WeakMap<Agent, { assembly: Assembly; context: AssemblyContext }>()

  function withdraw(sessionId: string): void {
    withdrawals.get(sessionId)?.()
    withdrawals.delete(sessionId)
  }

  function isWanted({ session }: Agent, assembly: Assembly): boolean {
    if (session.requestHeader() !== undefined && !justCompacted.has(session)) return wasOffered(session)
    const hasOtherTools = assembly.tools.some(({ name }) => name !== RECALL_TOOL)
    return hasOtherTools && ownerOf(session.id)?.settings.recall === true
  }

  /** @returns whether the agent's tools changed. */
  function settle(agent: Agent, assembly: Assembly): boolean {
    const { id } = agent.session
    const tools = agent.ctx.get('tools')
    if (tools === undefined) return false
    if (!isWanted(agent, assembly)) {
      const hadTool = withdrawals.has(id)
      withdraw(id)
      return hadTool
    }
    if (withdrawals.has(id) || tools.get(RECALL_TOOL, agent) !== undefined) return false
    withdrawals.set(id, tools.register(toolFor(search)))
    return true
  }

  /** dsh puts a step's tools together before it compacts, so they are brought up to date in place. */
  async function refresh(agent: Agent): Promise<void> {
    const { assembly, context } = assembled.get(agent) ?? {}
    if (!assembly || !context || !justCompacted.has(agent.session) || !settle(agent, assembly)) return
    const { tools, sections } = (await host.get('systemPrompt')?.assemble(context)) ?? assembly
    assembly.tools.splice(0, Infinity, ...tools)
    assembly.sections.splice(0, Infinity, ...sections)
  }

  host.on(
    'system-prompt/assemble',
    async (draft, context, next) => {
      const { agent } = context
      if (agent === undefined) return next()
      const prompts = host.get('systemPrompt')
      if (prompts && (await guarded(() => settle(agent, draft)))) return prompts.assemble(context)
      const assembly = await next()
      assembled.set(agent, { assembly, context })
      return assembly
    },
    { global: true, prepend: true },
  )
  host.on(
    'agent/pre-step',
    async ({ agent }, next) => {
      const step = await next()
      await guarded(() => refresh(agent))
      return step
    },
    { global: true, prepend: true },
  )
  host.on(
    'session/event',
    (session, { type, data }) => {
      if (type === 'compaction/end' && data?.error === undefined) justCompacted.add(session)
      if (type === 'step/end') justCompacted.delete(session)
    },
    { global: true },
  )
  host.on('session/disposed', ({ id }) => withdraw(id), { global: true })
  host.effect(() => () => [...withdrawals.keys()].forEach(withdraw))
}
