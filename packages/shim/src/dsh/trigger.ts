/** Where a session's compaction starts, and starting it where dsh's own trigger cannot fire. */
import { crowdedNotice } from '../chat/progress.ts'
import { fixedTokens, freedBy, spanToCompact, usefulTokens } from '../compaction/room.ts'
import { compactionStart, policyFor, type Start, type Trigger } from '../compaction/start.ts'
import { entriesOf } from '../conversation/messages.ts'
import type { Request } from '../conversation/types.ts'
import { routeName } from '../options/route.ts'
import { announce } from './chat.ts'
import { type Agent, automaticEngine, describeModel, type Host, serviceFor } from './host.ts'
import { conversationOf } from './log.ts'
import { type Mount, print } from './mount.ts'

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

/** The trigger, if the session has reached it. */
async function reachedTrigger(host: Host, agent: Agent): Promise<(Trigger & { start: Start }) | undefined> {
  const trigger = await triggerOf(host, agent)
  const used = trigger?.start && serviceFor(host, agent, 'tokenMeter')?.measure(agent.session).totalTokens
  return trigger?.start && used && used >= trigger.start.tokens ? { ...trigger, start: trigger.start } : undefined
}

/** Whether dsh's trigger asks for a compaction that would free too little to be worth it. */
export async function freesTooLittle({ host, sessions }: Mount, request: Request): Promise<boolean> {
  const agent = host.get('agents')?.get(request.sessionId ?? '')
  const meter = agent && serviceFor(host, agent, 'tokenMeter')
  const trigger = agent && (await reachedTrigger(host, agent))
  if (!meter || trigger?.start.by !== 'dsh') return false
  const replaced = request.messages.slice(0, -1).filter(({ role }) => role !== 'system')
  const freed = freedBy(
    replaced.map((message) => ({ tokens: meter.estimateMessage(message), entries: entriesOf(message) })),
  )
  return freed * (sessions.of(agent.session.id).gauge.on(trigger.route)?.density ?? 1) < usefulTokens(trigger.start)
}

/**
 * Does before a step what dsh would do if its trigger could fire: prunes, and compacts if that was not enough.
 * Whoever starts compactions, it says once when the fixed part of the request leaves them little to free.
 */
export async function compactInTime(mount: Mount, agent: Agent, signal: AbortSignal): Promise<void> {
  const { host, sessions, announced, settings } = mount
  const trigger = await reachedTrigger(host, agent)
  const meter = serviceFor(host, agent, 'tokenMeter')
  if (!trigger || !meter) return
  const { route, start, windowTokens } = trigger
  if (start.by === 'shim') serviceFor(host, agent, 'toolResultPruner')?.pruneSession(agent.session)

  const { totalTokens, nodes } = meter.measure(agent.session)
  const entriesAt = Map.groupBy((await conversationOf(host, agent.session)).visible, ({ seq }) => seq)
  const visible = nodes.map(({ seq, tokens }) => ({ seq, tokens, entries: entriesAt.get(seq) ?? [] }))
  const density = sessions.of(agent.session.id).gauge.on(route)?.density ?? 1
  const fixed = fixedTokens(visible, totalTokens, density)
  if (fixed > Math.max(windowTokens / 2, start.tokens - 1.5 * usefulTokens(start))) {
    announce(mount, agent.session.id, 'crowded', crowdedNotice(fixed, windowTokens))
  }
  if (start.by !== 'shim') return

  if (!announced.has(routeName(route)) && !settings.quiet) {
    print(
      `dsh would never compact the small window of ${routeName(route)}, so the shim does, from ${start.tokens} tokens. There is nothing to do.`,
    )
  }
  announced.add(routeName(route))
  const span = spanToCompact(visible, start.retainTokens)
  const [first, last] = [span[0], span.at(-1)]
  if (!first || !last || totalTokens < start.tokens || freedBy(span) * density < usefulTokens(start)) return
  // A compaction that fails has been logged and reported, and the step goes on, as after dsh's own trigger.
  await automaticEngine(host, agent)
    ?.compactRegion(first.seq, last.seq, agent, signal)
    .catch(() => {})
}
