/** Small questions to dsh's services, whose answers differ between releases and presets. */
import { Conversation } from '../session/conversation.ts'
import type { PathOf } from '../session/directives.ts'
import { isSystem } from '../session/size.ts'
import type { Block, LlmFailure, LogEvent, Route } from '../session/types.ts'
import type { Agent, Engine, Host, ModelInfo, Services, Session } from './types.ts'

/** For a listener that sees every session's events, ahead of the others. */
export const FIRST_FOR_ALL = { global: true, prepend: true }
/** The window that budgets go by, where the adapter does not know the real one. */
export const ASSUMED_WINDOW_TOKENS = 32_768
/** In code mode dsh sends this tool alone, and the model calls the others from a program. */
const PROGRAM_TOOL = 'run_code'

/** The methods that the shim calls without looking first. */
const METHODS: { [Name in keyof Services]: (keyof Services[Name])[] } = {
  agents: ['get'],
  agentPresets: ['serviceFor'],
  attachments: [],
  commands: ['register', 'find', 'execute'],
  compaction: [],
  fs: ['processPathFromHostPath'],
  sessionProjections: ['snapshot'],
  sessionQuery: ['readSession'],
  systemPrompt: ['assemble'],
  tokenMeter: ['measure', 'estimateMessage'],
  toolResultPruner: ['pruneSession'],
  tools: ['register'],
}
const SESSION_METHODS: (keyof Session)[] = ['deriveMessages', 'requestHeader']

/** What lacks one of the methods counts as absent. */
function withMethods<Value>(value: Value | undefined, methods: (keyof Value)[]): Value | undefined {
  return methods.every((method) => typeof value?.[method] === 'function') ? value : undefined
}

export function serviceOf<Name extends keyof Services>(host: Host, name: Name): Services[Name] | undefined {
  return withMethods<Services[Name]>(host.get(name), METHODS[name])
}

export function agentOf(host: Host, sessionId: string | undefined): Agent | undefined {
  const agent = sessionId === undefined ? undefined : serviceOf(host, 'agents')?.get(sessionId)
  return withMethods(agent?.session, SESSION_METHODS) && agent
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

export async function sessionWindow(host: Host, { session }: Agent): Promise<number> {
  return (await windowOf(host, session.requestHeader()?.config)) ?? ASSUMED_WINDOW_TOKENS
}

/** The model in the user's picker. dsh logs it only with the next request, and on some releases not before. */
export async function pickedRoute(host: Host, agent: Agent): Promise<Route | undefined> {
  const assembly = await serviceOf(host, 'systemPrompt')?.assemble({ agent, scope: agent })
  const { provider, model } = assembly?.variables ?? {}
  return provider && model ? { provider, model } : undefined
}

/** A preset keeps some services to itself, its compaction engine among them. */
export function serviceFor<Name extends keyof Services>(
  host: Host,
  agent: Agent,
  name: Name,
): Services[Name] | undefined {
  const ofPreset = serviceOf(host, 'agentPresets')?.serviceFor(agent, name)
  return withMethods<Services[Name]>(ofPreset ?? host.get(name), METHODS[name])
}

/** The agent's engine, unless it has none or was told not to compact by itself. */
export function automaticEngine(host: Host, agent: Agent | undefined): Engine | undefined {
  if (agent === undefined) return undefined
  const engine = serviceFor(host, agent, 'compaction')
  return engine?.config?.auto === false ? undefined : engine
}

/** Whether the session's last request offered a tool. In code mode, the system prompt lists the tools. */
export function hasTool(session: Session | undefined, tool: string): boolean {
  const { tools = [], system } = session?.requestHeader() ?? {}
  const names = tools.map(({ name }) => name)
  if (names.includes(tool)) return true
  if (!names.includes(PROGRAM_TOOL)) return false
  return JSON.stringify([system, session?.deriveMessages().filter(isSystem)]).includes(tool)
}

/** As dsh itself names an attachment to the model. Up to 0.1.1 it has no path. */
function attachmentPath(host: Host, { type, attachment }: Block): string | undefined {
  const store = serviceOf(host, 'attachments')
  if (attachment === undefined || store === undefined) return undefined
  try {
    const path = type === 'image' ? store.imageHostPath?.(attachment) : store.fileHostPath?.(attachment)
    return path && serviceOf(host, 'fs')?.processPathFromHostPath(path)
  } catch {
    // The store throws for an attachment that is not its own. The name still stands.
    return undefined
  }
}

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

const conversations = new WeakMap<Session, Conversation>()

/** A log that cannot be had is an empty one: its readers then go by what the request holds. */
export async function eventsOf(host: Host, session: Session): Promise<readonly LogEvent[]> {
  const held = session.events ?? session.snapshotEvents?.()
  if (held !== undefined) return held
  const queried = await serviceOf(host, 'sessionQuery')
    ?.readSession(session.id)
    .catch(() => undefined)
  return queried?.events ?? []
}

/** A log only grows, so each event is read once. */
export async function conversationOf(host: Host, session: Session | undefined): Promise<Conversation> {
  if (session === undefined) return new Conversation([])
  const events = await eventsOf(host, session)
  const conversation = conversations.get(session) ?? new Conversation([])
  // A conversation whose reading throws half-way is not kept.
  conversations.delete(session)
  conversation.append(events.slice(conversation.eventCount))
  conversations.set(session, conversation)
  return conversation
}
