/** Small questions to dsh's services, whose answers differ between releases and presets. */
import type { PathOf } from '../session/directives.ts'
import type { Block, LlmFailure, Route } from '../session/types.ts'
import type { Agent, Engine, Host, ModelInfo, Services } from './types.ts'

/** For the budgets, where the adapter does not know the window. */
export const ASSUMED_WINDOW_TOKENS = 32_768
/** In code mode dsh sends this tool alone, and the model calls the others from a program. */
export const PROGRAM_TOOL = 'run_code'

export function agentOf(host: Host, sessionId: string | undefined): Agent | undefined {
  return sessionId === undefined ? undefined : host.get('agents')?.get(sessionId)
}

/** A model that cannot be described is asked all the same, and answers for itself. */
export function describeModel(host: Host, { provider, model }: Route): Promise<ModelInfo> {
  return host.llm.resolveModelInfo(provider, model).catch(() => ({}))
}

export async function windowOf(host: Host, route: Route | undefined): Promise<number | undefined> {
  if (route === undefined) return undefined
  const { context } = await describeModel(host, route)
  return context?.contextWindow
}

/** The window of the session's last request, or else the assumed one. */
export async function sessionWindow(host: Host, { session }: Agent): Promise<number> {
  return (await windowOf(host, session.requestHeader()?.config)) ?? ASSUMED_WINDOW_TOKENS
}

/** The model in the user's picker. dsh logs it only with the next request, and on some releases not before. */
export async function pickedRoute(host: Host, agent: Agent): Promise<Route | undefined> {
  const assembly = await host.get('systemPrompt')?.assemble({ agent, scope: agent })
  const { provider, model } = assembly?.variables ?? {}
  return provider && model ? { provider, model } : undefined
}

/** A preset keeps some services to itself, its compaction engine among them. */
export function serviceFor<Name extends keyof Services>(
  host: Host,
  agent: Agent,
  name: Name,
): Services[Name] | undefined {
  return host.get('agentPresets')?.serviceFor(agent, name) ?? host.get(name)
}

/** The agent's engine, unless it has none or was told not to compact by itself. */
export function automaticEngine(host: Host, agent: Agent | undefined): Engine | undefined {
  if (agent === undefined) return undefined
  const engine = serviceFor(host, agent, 'compaction')
  return engine?.config?.auto === false ? undefined : engine
}

/** Whether the agent's model can call a tool. It goes by the last request too, because a plugin may take tools out. */
export function hasTool(host: Host, agent: Agent | undefined, tool: string): boolean {
  const sent = agent?.session.requestHeader()?.tools ?? []
  if (!sent.some(({ name }) => name === tool || name === PROGRAM_TOOL)) return false
  return host.get('tools')?.get(tool, agent) !== undefined
}

/** As dsh itself names an attachment to the model. Up to 0.1.1 it has no path. */
function attachmentPath(host: Host, { type, attachment }: Block): string | undefined {
  const store = host.get('attachments')
  if (attachment === undefined || store === undefined) return undefined
  try {
    const path = type === 'image' ? store.imageHostPath?.(attachment) : store.fileHostPath?.(attachment)
    return path && host.get('fs')?.processPathFromHostPath(path)
  } catch {
    // The store throws for an attachment that is not its own. The name still stands.
    return undefined
  }
}

/** What the record needs to know of where files are. */
export function locationsOf(host: Host, agent: Agent | undefined): { pathOf: PathOf; startDir: string | undefined } {
  return { pathOf: (block) => attachmentPath(host, block), startDir: agent?.session.header?.cwd }
}

type LlmErrorClass = new (message: string, code: string, details: LlmFailure) => Error

/** A turn keeps the code only of dsh's own error class. A plugin cannot import it, but an unknown provider raises one. */
export async function llmError({ llm }: Host, failure: LlmFailure): Promise<Error> {
  const sample = await llm.resolveModelInfo('', '').catch((error: unknown) => error)
  const LlmError = (sample instanceof Error ? sample.constructor : Error) as LlmErrorClass
  return new LlmError(failure.message, failure.code, failure)
}
