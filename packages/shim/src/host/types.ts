/** The parts of Cordis and of dsh's services that the shim uses, in types that hold for every release. */
import type { Block, Chunk, LlmFailure, LogEvent, Message, Request, Route } from '../session/types.ts'
import type { EnginePolicy } from './trigger.ts'

export interface ModelInfo {
  context?: { contextWindow: number }
  defaultMaxTokens?: number
  reasoning?: { efforts: readonly { id: string }[]; defaultEffort?: string }
}

export interface Llm {
  stream(request: Request): AsyncIterable<Chunk>
  resolveModelInfo(provider: string, model: string, signal?: AbortSignal): Promise<ModelInfo>
  listProviders(): readonly { id: string }[]
  listModels(provider: string): Promise<readonly { id: string }[]>
  /** Added by the `logit-bias` patch. */
  supportsLogitBias?(provider: string, model: string): boolean
}

export interface Session {
  id: string
  header?: { version?: number; cwd?: string; origin?: string }
  /** The whole log, up to 0.1.1; then `snapshotEvents`, which is deprecated in favour of `sessionQuery`. */
  events?: readonly LogEvent[]
  snapshotEvents?(): readonly LogEvent[]
  deriveMessages(): readonly Message[]
  requestHeader():
    | { config: Route & { maxTokens?: number; reasoningEffort?: string }; tools?: Request['tools']; system?: string }
    | undefined
  /** Only for event types that stock dsh knows. */
  append(type: string, data: object, surface?: object): unknown
}

export interface Agent {
  /** What is registered through it is this agent's alone. */
  ctx: Host
  session: Session
}

export interface Engine {
  /** Only dsh's own engine has these. */
  config?: EnginePolicy & { auto?: boolean }
  /** A hook for subclasses, and no public API. It takes no lock and logs nothing. */
  summarize?(input: Pick<Request, 'system' | 'tools' | 'messages'>, agent: Agent, signal: AbortSignal): Promise<unknown>
  compactRegion(start: number, end: number, agent: Agent, signal: AbortSignal): Promise<unknown>
}

export interface Command {
  name: string
  description: string
  input: { hint: string }
  handler(call: { agent: Agent; rawInput: string }): Promise<CommandResult>
}

export interface CommandResult {
  kind: 'success' | 'error'
  text: string
}

export interface Tool {
  name: string
  description: string
  parameters: object
  output: { schema: object; render(input: unknown, value: string): Block[] }
  execute(input: Record<string, unknown> | null, call: { agent: Agent }): Promise<string>
}

export interface Assembly {
  sections: object[]
  /** Among them, the route that the user has picked for the next request. */
  variables: Partial<Route>
  tools: { name: string }[]
}

export interface AssemblyContext {
  agent?: Agent
  scope?: Agent
  /** Only a step's own assembly has one. */
  signal?: AbortSignal
}

export interface Services {
  agents: { get(id: string): Agent | undefined }
  agentPresets: { serviceFor<Name extends keyof Services>(agent: Agent, name: Name): Services[Name] | undefined }
  attachments: Partial<Record<'fileHostPath' | 'imageHostPath', (attachment: object) => string | undefined>>
  commands: {
    register(command: Command): void
    find(agent: Agent, name: string): Command | undefined
    execute(agent: Agent, line: string, attachments: [], signal: AbortSignal): Promise<unknown>
  }
  compaction: Engine
  fs: { processPathFromHostPath(path: string): string | undefined }
  sessionProjections: {
    snapshot(session: Session): { values: { contextPressure?: { pressureTokens?: number; projectedTokens?: number } } }
  }
  sessionQuery: { readSession(id: string): Promise<{ events: readonly LogEvent[] }> }
  systemPrompt: { assemble(context: AssemblyContext): Promise<Assembly> }
  tokenMeter: {
    measure(session: Session): {
      totalTokens: number
      surfaceTokens: number
      nodes: readonly { seq: number; tokens: number }[]
    }
    estimateMessage(message: Message): number
  }
  toolResultPruner: {
    pruneSession(session: Session): unknown
    /** Null for a result that it would leave alone. */
    pruneContent?(blocks: readonly Block[]): Block[] | null
  }
  tools: {
    register(tool: Tool): () => void
  }
}

export interface Step {
  agent: Agent
  signal: AbortSignal
}

export type RequestError = Step & { failure: LlmFailure; retryPolicy?: { mode: string } }
export type Action = { kind: string } | undefined

export type Claim = { rank: number; mount: object }

export interface Events {
  /** The shim's own, to every mount in the process. An event leaves nothing behind when a mount unloads. */
  'dsh-tool-choice/owner'(sessionId: string | undefined, claims: Claim[]): void
  'agent/pre-step'(step: Step, next: () => Promise<{ messages?: readonly Message[] }>): unknown
  'agent/request'(step: Pick<Step, 'signal'>, next: () => Promise<unknown>): unknown
  'agent/request-error'(error: RequestError, next: () => Promise<Action>): unknown
  'commands/change'(): void
  'llm/stream'(request: Request, next: () => AsyncIterable<Chunk>): AsyncIterable<Chunk>
  'session/disposed'(session: Session): void
  'session/event'(session: Session, event: LogEvent): void
  'system-prompt/assemble'(draft: Assembly, context: AssemblyContext, next: () => Promise<Assembly>): Promise<Assembly>
}

/** A plugin's context. */
export interface Host {
  llm: Llm
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  inject(names: (keyof Services)[], plugin: (host: Host) => void): void
  /** What `start` returns is run when the plugin unloads. */
  effect(start: () => () => void): void
  emit(event: keyof Events, ...args: unknown[]): void
  on<Name extends keyof Events>(event: Name, listener: Events[Name], options?: object): () => void
}
