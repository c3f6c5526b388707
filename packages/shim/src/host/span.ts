/** How much room a compaction could free, and which part of the history it should take. */
import { isStandingContext } from '../session/directives.ts'
import type { Entry } from '../session/entry.ts'
import { tokensOf } from '../session/size.ts'
import { automaticEngine, conversationOf, serviceFor } from './services.ts'
import { type Start } from './trigger.ts'
import type { Agent, Host, Step } from './types.ts'
import { hasReached } from './pressure.ts'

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

/** dsh adds its standing context again after a compaction, so that stays. */
export function removedBy(replaced: readonly Priced[]): number {
  return total(replaced.filter((message) => !isFixed(message)))
}

/** One checkpoint takes another's place, so that is no gain either. */
function freedBy(replaced: readonly Priced[]): number {
  return total(replaced.filter((message) => !isFixed(message) && message.entries[0]?.kind !== 'checkpoint'))
}

/** A compaction that frees less than a sixth is soon followed by another, and each costs detail and the cache. */
export function isWorthCompacting(span: readonly Priced[], start: Start, density: number): boolean {
  return freedBy(span) * density >= start.tokens / 6
}

/** What no compaction removes: the tools, the system prompt, and the newest standing context of each source. */
export function fixedIn({ session }: Agent, visible: readonly Priced[]): number {
  const bySource = new Map(visible.filter(isFixed).map((message) => [authorOf(message), message]))
  return tokensOf({ ...session.requestHeader(), messages: [] }) + total([...bySource.values()])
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
function spanToCompact(visible: readonly Priced[], start: Start): Priced[] {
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

/** At the trigger, prunes as dsh would. If that is not enough, gives the span that dsh would compact. */
export async function spanAfterPruning(host: Host, agent: Agent, start: Start): Promise<Priced[]> {
  if (!hasReached(host, agent, start.tokens)) return []
  serviceFor(host, agent, 'toolResultPruner')?.pruneSession(agent.session)
  return hasReached(host, agent, start.tokens) ? spanToCompact(await visibleIn(host, agent), start) : []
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
