/** Where a session's compaction starts, and starting it where dsh's own trigger cannot fire. */
import { compactionStart, policyFor, type Trigger } from '../compaction/start.ts'
import type { Entry } from '../conversation/entry.ts'
import { routeName } from '../options/route.ts'
import { type Agent, automaticEngine, type Host, serviceFor } from './host.ts'
import { conversationOf } from './log.ts'
import { type Mount, print } from './mount.ts'
import { describeModel } from './prepare.ts'

/** Less than this is not worth a summary, however full the window is. */
const MIN_NEW_TOKENS = 1024

/** Undefined before the session's first request, and where the window is not known. */
export async function triggerOf(host: Host, agent: Agent): Promise<Trigger | undefined> {
  const route = agent.session.requestHeader()?.config
  const { context, defaultMaxTokens } = route ? await describeModel(host.llm, route) : {}
  if (route === undefined || context === undefined) return undefined
  const windowTokens = context.contextWindow
  const engine = automaticEngine(host, agent)
  const start =
    engine && compactionStart(policyFor(engine.config ?? {}, route), windowTokens, route.maxTokens ?? defaultMaxTokens)
  return { route, windowTokens, start }
}

/** From the start of the history to the last place before a recent tail where no call waits for its result. */
function spanOf(
  nodes: readonly { seq: number; tokens: number }[],
  visible: readonly Entry[],
  retainTokens: number,
): [number, number] | undefined {
  const entriesAt = Map.groupBy(visible, ({ seq }) => seq)
  // The system prompt may stand first.
  const history = entriesAt.has(nodes[0]?.seq) ? nodes : nodes.slice(1)
  let left = history.reduce((total, { tokens }) => total + tokens, 0)
  // In a window that the tools nearly fill, dsh's share of it would be most of the history.
  const tail = Math.max(1, Math.min(retainTokens, left / 3))
  let [openCalls, newTokens] = [0, 0]
  let span: [number, number] | undefined
  for (const { seq, tokens } of history) {
    left -= tokens
    const entries = entriesAt.get(seq) ?? []
    if (left < tail) break
    for (const { kind } of entries) openCalls += kind === 'call' ? 1 : kind === 'result' ? -1 : 0
    if (entries[0]?.kind !== 'checkpoint') newTokens += tokens
    if (openCalls === 0 && newTokens >= MIN_NEW_TOKENS) span = [history[0]?.seq ?? seq, seq]
  }
  return span
}

/** Does before a step what dsh would do if its trigger could fire: prunes, and compacts if that was not enough. */
export async function compactInTime(mount: Mount, agent: Agent, signal: AbortSignal): Promise<void> {
  const { host, announced, settings } = mount
  const { route, start } = (await triggerOf(host, agent)) ?? {}
  const meter = serviceFor(host, agent, 'tokenMeter')
  if (!route || start?.by !== 'shim' || !meter || meter.measure(agent.session).totalTokens < start.tokens) return
  if (!announced.has(routeName(route)) && !settings.quiet) {
    print(
      `dsh would never compact the small window of ${routeName(route)}, so the shim does, from ${start.tokens} tokens. There is nothing to do.`,
    )
  }
  announced.add(routeName(route))

  serviceFor(host, agent, 'toolResultPruner')?.pruneSession(agent.session)
  const { totalTokens, nodes } = meter.measure(agent.session)
  const span =
    totalTokens >= start.tokens &&
    spanOf(nodes, (await conversationOf(host, agent.session)).visible, start.retainTokens)
  // A compaction that fails has been logged and reported, and the step goes on, as after dsh's own trigger.
  if (span)
    await automaticEngine(host, agent)
      ?.compactRegion(...span, agent, signal)
      .catch(() => {})
}
