/** Where a session's compaction starts, and starting it where dsh's own trigger cannot fire. */
import { routeName } from '../route.ts'
import { type Agent, automaticEngine, type Engine, type Host, serviceFor } from './host.ts'
import { SessionLog } from './log.ts'
import { type Mount, print } from './mount.ts'
import { describeModel } from './prepare.ts'
import { entriesOf, isCheckpoint } from './shapes.ts'
import { compactionStart, type Policy, type Start } from './start.ts'
import type { Route } from './types.ts'

/** Less than this is not worth a summary, however full the window is. */
const MIN_NEW_TOKENS = 1024

export interface Trigger {
  route: Route
  windowTokens: number
  /** Undefined when nothing compacts by itself, or when another engine decides. */
  start: Start | undefined
}

function policyFor({ config }: Engine, route: Route): Policy {
  const own = config?.modelPolicies?.find((policy) => routeName(policy) === routeName(route))
  const retention = own?.retainRatio !== undefined || own?.retainTokens !== undefined ? own : config
  return { ...config, ...own, retainRatio: retention?.retainRatio, retainTokens: retention?.retainTokens }
}

/** Undefined before the session's first request, and where the window is not known. */
export async function triggerOf(host: Host, agent: Agent): Promise<Trigger | undefined> {
  const route = agent.session.requestHeader()?.config
  const { context, defaultMaxTokens } = route ? await describeModel(host.llm, route) : {}
  if (route === undefined || context === undefined) return undefined
  const windowTokens = context.contextWindow
  const engine = automaticEngine(host, agent)
  const start = engine && compactionStart(policyFor(engine, route), windowTokens, route.maxTokens ?? defaultMaxTokens)
  return { route, windowTokens, start }
}

/** From the start of the history to the last place before a recent tail where no call waits for its result. */
function spanOf(
  nodes: readonly { seq: number; tokens: number }[],
  log: SessionLog,
  retainTokens: number,
): [number, number] | undefined {
  const history = log.messageAt(nodes[0]?.seq ?? -1)?.role === 'system' ? nodes.slice(1) : nodes
  let left = history.reduce((total, { tokens }) => total + tokens, 0)
  // In a window that the tools nearly fill, dsh's share of it would be most of the history.
  const tail = Math.max(1, Math.min(retainTokens, left / 3))
  let [openCalls, newTokens] = [0, 0]
  let span: [number, number] | undefined
  for (const { seq, tokens } of history) {
    left -= tokens
    const message = log.messageAt(seq)
    if (left < tail || message === undefined) break
    for (const { kind } of entriesOf(message)) openCalls += kind === 'call' ? 1 : kind === 'result' ? -1 : 0
    if (!isCheckpoint(message)) newTokens += tokens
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
    totalTokens >= start.tokens && spanOf(nodes, await SessionLog.of(host, agent.session), start.retainTokens)
  // A compaction that fails has been logged and reported, and the step goes on, as after dsh's own trigger.
  if (span)
    await automaticEngine(host, agent)
      ?.compactRegion(...span, agent, signal)
      .catch(() => {})
}
