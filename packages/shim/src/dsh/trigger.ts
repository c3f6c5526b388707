/** Where a session's compaction starts, and starting it where dsh's own trigger cannot fire. */
import { crowdedNotice } from '../chat/progress.ts'
import { fixedIn, freedBy, type Priced, spanToCompact, usefulTokens } from '../compaction/room.ts'
import { compactionStart, policyFor, type Start, type Trigger } from '../compaction/start.ts'
import { entriesOf } from '../conversation/messages.ts'
import { tokensOf } from '../conversation/size.ts'
import type { Request } from '../conversation/types.ts'
import { routeName } from '../options/route.ts'
import { announce } from './chat.ts'
import {
  type Agent,
  automaticEngine,
  describeModel,
  type Host,
  serviceFor,
  type Services,
  type Session,
} from './host.ts'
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

/** A session that has reached its trigger. */
interface Pressure extends Trigger {
  start: Start
  meter: Services['tokenMeter']
  /** The provider's count over dsh's price for a message. */
  density: number
}

async function pressureOn({ host, sessions }: Mount, agent: Agent | undefined): Promise<Pressure | undefined> {
  if (agent === undefined) return undefined
  const [trigger, meter] = [await triggerOf(host, agent), serviceFor(host, agent, 'tokenMeter')]
  if (!trigger?.start || !meter || meter.measure(agent.session).totalTokens < trigger.start.tokens) return undefined
  const density = sessions.of(agent.session.id).gauge.on(trigger.route)?.density ?? 1
  return { ...trigger, start: trigger.start, meter, density }
}

async function visibleIn(host: Host, session: Session, { meter }: Pressure): Promise<Priced[]> {
  const entriesAt = Map.groupBy((await conversationOf(host, session)).visible, ({ seq }) => seq)
  return meter.measure(session).nodes.map(({ seq, tokens }) => ({ seq, tokens, entries: entriesAt.get(seq) ?? [] }))
}

/** Whether dsh's trigger asks for a compaction that would free too little to be worth it. */
export async function freesTooLittle(mount: Mount, request: Request): Promise<boolean> {
  const pressure = await pressureOn(mount, mount.host.get('agents')?.get(request.sessionId ?? ''))
  if (pressure?.start.by !== 'dsh') return false
  const { start, meter, density } = pressure
  const replaced = request.messages.slice(0, -1).filter(({ role }) => role !== 'system')
  const priced = replaced.map((message) => ({ tokens: meter.estimateMessage(message), entries: entriesOf(message) }))
  return freedBy(priced) * density < usefulTokens(start)
}

/** Says once that the fixed part of the request leaves compactions little to free. */
async function reportCrowding(mount: Mount, { session }: Agent, pressure: Pressure): Promise<void> {
  if (mount.sessions.of(session.id).rows.hasShown('crowded')) return
  const { route, start, windowTokens, density } = pressure
  const header = tokensOf({ ...route, ...session.requestHeader(), messages: [] })
  const fixed = Math.round(density * (header + fixedIn(await visibleIn(mount.host, session, pressure))))
  if (fixed <= Math.max(windowTokens / 2, 0.75 * start.tokens)) return
  announce(mount, session.id, 'crowded', crowdedNotice(fixed, windowTokens))
}

/** Does what dsh would do if its trigger could fire: prunes, and compacts if that was not enough. */
async function compactForDsh(mount: Mount, agent: Agent, pressure: Pressure, signal: AbortSignal): Promise<void> {
  const { host, announced, settings } = mount
  const { route, start, meter, density } = pressure
  if (!announced.has(routeName(route)) && !settings.quiet) {
    print(
      `dsh would never compact the small window of ${routeName(route)}, so the shim does, from ${start.tokens} tokens. There is nothing to do.`,
    )
  }
  announced.add(routeName(route))

  serviceFor(host, agent, 'toolResultPruner')?.pruneSession(agent.session)
  if (meter.measure(agent.session).totalTokens < start.tokens) return
  const span = spanToCompact(await visibleIn(host, agent.session, pressure), start.retainTokens)
  const [first, last] = [span[0], span.at(-1)]
  if (!first || !last || freedBy(span) * density < usefulTokens(start)) return
  // A compaction that fails has been logged and reported, and the step goes on, as after dsh's own trigger.
  await automaticEngine(host, agent)
    ?.compactRegion(first.seq, last.seq, agent, signal)
    .catch(() => {})
}

/** Runs before each step. */
export async function relievePressure(mount: Mount, agent: Agent, signal: AbortSignal): Promise<void> {
  const pressure = await pressureOn(mount, agent)
  if (pressure) await reportCrowding(mount, agent, pressure)
  if (pressure?.start.by === 'shim') await compactForDsh(mount, agent, pressure, signal)
}
