/** Where a live session's compaction starts, how near it is, and which part of the history it should take. */
import { isStandingContext } from '../session/directives.ts'
import type { Entry } from '../session/entry.ts'
import { isAbsurd, tokensOf } from '../session/size.ts'
import type { Route } from '../session/types.ts'
import { automaticEngine, conversationOf, describeModel, serviceFor } from './services.ts'
import { compactionStart, type Policy, policyFor, type Start } from './trigger.ts'
import type { Agent, Host, Step } from './types.ts'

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

/** A message that the model sees, and dsh's price for it. The system prompt has no entries. */
export interface Priced {
  seq: number
  tokens: number
  entries: readonly Entry[]
}

const isFixed = ({ entries: [first] }: Pick<Priced, 'entries'>): boolean =>
  first === undefined || isStandingContext(first)
const authorOf = ({ entries: [first] }: Priced): string | undefined => first?.source?.plugin ?? first?.source?.kind
const total = (messages: readonly Pick<Priced, 'tokens'>[]): number =>
  messages.reduce((sum, { tokens }) => sum + tokens, 0)

/** A compaction that frees less is followed by another within a step or two, and each costs detail and the cache. */
export const usefulTokens = ({ tokens }: Start): number => tokens / 6

/** dsh adds its standing context again after a compaction, so that stays. */
export function removedBy(replaced: readonly Priced[]): number {
  return total(replaced.filter((message) => !isFixed(message)))
}

/** One checkpoint takes another's place, so that is no gain either. */
export function freedBy(replaced: readonly Omit<Priced, 'seq'>[]): number {
  return total(replaced.filter((message) => !isFixed(message) && message.entries[0]?.kind !== 'checkpoint'))
}

/** What no compaction removes of the visible messages: the system prompt, and the newest standing context of each source. */
export function fixedIn(visible: readonly Priced[]): number {
  const bySource = new Map(visible.filter(isFixed).map((message) => [authorOf(message), message]))
  return total([...bySource.values()])
}

export async function visibleIn(host: Host, agent: Agent): Promise<Priced[]> {
  const { visible } = await conversationOf(host, agent.session)
  const entriesAt = Map.groupBy(visible, ({ seq }) => seq)
  const nodes = serviceFor(host, agent, 'tokenMeter')?.measure(agent.session).nodes ?? []
  return nodes.map(({ seq, tokens }) => ({ seq, tokens, entries: entriesAt.get(seq) ?? [] }))
}

/** In a small window that the fixed part nearly fills, dsh's share of it would be most of the history. */
export function tailOf({ by, retainTokens }: Start, historyTokens: number): number {
  return Math.max(1, by === 'dsh' ? retainTokens : Math.min(retainTokens, historyTokens / 3))
}

/** From the start of the history to the last place before a recent tail where no call waits for its result. */
export function spanToCompact(visible: readonly Priced[], start: Start): Priced[] {
  const history = visible[0]?.entries.length === 0 ? visible.slice(1) : visible
  let left = total(history)
  const tail = tailOf(start, freedBy(history))
  let openCalls = 0
  let end = 0
  for (const [index, { tokens, entries }] of history.entries()) {
    left -= tokens
    if (left < tail) break
    openCalls += entries.filter(({ kind }) => kind === 'call').length
    openCalls -= entries.filter(({ kind }) => kind === 'result').length
    if (openCalls === 0) end = index + 1
  }
  return history.slice(0, end)
}

/** A compaction that fails has been logged and reported, and the step goes on, as after dsh's own trigger. */
export async function compactSpan(host: Host, { agent, signal }: Step, span: readonly Priced[]): Promise<void> {
  const first = span[0]
  const last = span.at(-1)
  if (first === undefined || last === undefined) return
  await automaticEngine(host, agent)
    ?.compactRegion(first.seq, last.seq, agent, signal)
    .catch(() => {})
}
