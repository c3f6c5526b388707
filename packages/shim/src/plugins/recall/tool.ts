/** Gives `recall_history` to agents. An agent can change mounts, so this listens to every session. */
import type { Shared } from '../../host/child.ts'
import { unmetNeed } from '../../host/needs.ts'
import { conversationOf, FIRST_FOR_ALL, hasTool, serviceOf, sessionWindow } from '../../host/services.ts'
import { guarded } from '../../host/stderr.ts'
import type { Agent, Assembly, AssemblyContext, Events, Host, Session, Tool } from '../../host/types.ts'
import type { LogEvent } from '../../session/types.ts'
import { RECALL_TOOL } from '../../session/passages.ts'
import { answerQuery } from './answer.ts'

/** The tool's schema is in every request, so each word costs. dsh does not check the arguments against it. */
const toolFor = (host: Host): Tool => ({
  name: RECALL_TOOL,
  description: 'Search what compaction hid.',
  parameters: { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] },
  output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] },
  execute: async (input, { agent }) =>
    answerQuery(await conversationOf(host, agent.session), input?.query, await sessionWindow(host, agent)).text,
})

/** Undefined where another mount, or another plugin, has the name. */
function register(host: Host, agent: Agent): (() => void) | undefined {
  try {
    return serviceOf(agent.ctx, 'tools')?.register(toolFor(host))
  } catch {
    return undefined
  }
}

/**
 * Each agent gets the tool in its own scope, since it depends on the agent's preset and on its other tools. A change
 * of tools loses the cache, and some providers refuse it. So the tool comes or goes only with a session's first request,
 * and with the first after a compaction.
 */
export function offerTool(host: Host, { ownerOf }: Shared): void {
  const withdrawals = new Map<string, () => void>()
  const justCompacted = new WeakSet<Session>()
  const assembled = new WeakMap<Agent, { assembly: Assembly; context: AssemblyContext }>()

  function withdraw(sessionId: string): void {
    withdrawals.get(sessionId)?.()
    withdrawals.delete(sessionId)
  }

  function isWanted({ session }: Agent, assembly: Assembly): boolean {
    if (session.requestHeader() !== undefined && !justCompacted.has(session)) return hasTool(session, RECALL_TOOL)
    const hasOtherTools = assembly.tools.some(({ name }) => name !== RECALL_TOOL)
    return hasOtherTools && ownerOf(session.id)?.settings.recall === true
  }

  /** @returns whether the agent's tools changed. */
  function settle(agent: Agent, assembly: Assembly): boolean {
    const { id } = agent.session
    if (unmetNeed(host, agent, ['sessions', 'log', 'tools']) !== undefined) return false
    if (!isWanted(agent, assembly)) {
      const hadTool = withdrawals.has(id)
      withdraw(id)
      return hadTool
    }
    if (withdrawals.has(id) || assembly.tools.some(({ name }) => name === RECALL_TOOL)) return false
    const withdrawal = register(host, agent)
    if (withdrawal !== undefined) withdrawals.set(id, withdrawal)
    return withdrawal !== undefined
  }

  /** dsh puts a step's tools together before it compacts, so they are brought up to date in place. */
  async function refresh(agent: Agent): Promise<void> {
    const { assembly, context } = assembled.get(agent) ?? {}
    if (!assembly || !context || !justCompacted.has(agent.session) || !settle(agent, assembly)) return
    const { tools, sections } = (await serviceOf(host, 'systemPrompt')?.assemble(context)) ?? assembly
    assembly.tools.splice(0, Infinity, ...tools)
    assembly.sections.splice(0, Infinity, ...sections)
  }

  const aroundAssembly: Events['system-prompt/assemble'] = async (draft, context, next) => {
    const { agent } = context
    if (agent === undefined) return next()
    const prompts = serviceOf(host, 'systemPrompt')
    if (prompts && (await guarded(() => settle(agent, draft)))) return prompts.assemble(context)
    const assembly = await next()
    if (context.signal !== undefined) assembled.set(agent, { assembly, context })
    return assembly
  }

  function observe(session: Session, { type, data }: LogEvent): void {
    if (type === 'compaction/end' && data?.error === undefined) justCompacted.add(session)
    if (type === 'step/end') justCompacted.delete(session)
  }

  host.on('system-prompt/assemble', aroundAssembly, FIRST_FOR_ALL)
  host.on('agent/pre-step', ({ agent }, next) => next().finally(() => guarded(() => refresh(agent))), FIRST_FOR_ALL)
  host.on('session/event', observe, { global: true })
  host.on('session/disposed', ({ id }) => withdraw(id), { global: true })
  host.effect(() => () => [...withdrawals.keys()].forEach(withdraw))
}
