/** Where a session's compaction starts, and starting it where dsh's own trigger cannot fire. */
import { crowdedNotice } from '../../chat/progress.ts'
import { densityOf } from '../../host/main-requests.ts'
import { fixedIn, freedBy, type Priced, spanToCompact, usefulTokens } from './room.ts'
import { compactionStart, policyFor, type Start, type Trigger } from '../../host/trigger.ts'
import { isAbsurd, tokensOf } from '../../session/size.ts'
import { routeName } from '../../options/route.ts'
import { announce } from '../../host/chat.ts'
import {
  type Agent,
  automaticEngine,
  describeModel,
  type Host,
  serviceFor,
  type Services,
  type Session,
} from '../../host/types.ts'
import { conversationOf } from '../../host/log.ts'
import { type Mount, print } from '../../host/mount.ts'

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

/** dsh's meter rests on the provider's last count. Where that is absurd, the estimate stands in. */
function hasReached(start: Start, session: Session, meter: Services['tokenMeter']): boolean {
  const { totalTokens, surfaceTokens } = meter.measure(session)
  if (totalTokens < start.tokens) return false
  const header = tokensOf({ ...session.requestHeader(), messages: [] })
  // dsh's estimate counts images and past reasoning, and ours holds for any script.
  const estimated = header + Math.max(surfaceTokens, tokensOf({ messages: session.deriveMessages() }))
  return estimated >= start.tokens || !isAbsurd(totalTokens, estimated)
}

async function pressureOn({ host, sessions }: Mount, agent: Agent | undefined): Promise<Pressure | undefined> {
  if (agent === undefined) return undefined
  const [trigger, meter] = [await triggerOf(host, agent), serviceFor(host, agent, 'tokenMeter')]
  if (!trigger?.start || !meter || !hasReached(trigger.start, agent.session, meter)) return undefined
  const density = densityOf(sessions.of(agent.session.id).gauge.on(trigger.route))
  return { ...trigger, start: trigger.start, meter, density }
}

async function visibleIn(host: Host, session: Session, { meter }: Pressure): Promise<Priced[]> {
  const entriesAt = Map.groupBy((await conversationOf(host, session)).visible, ({ seq }) => seq)
  return meter.measure(session).nodes.map(({ seq, tokens }) => ({ seq, tokens, entries: entriesAt.get(seq) ?? [] }))
}

/** Says once that the fixed part of the request leaves compactions little to free. */
async function reportCrowding(mount: Mount, { session }: Agent, pressure: Pressure): Promise<void> {
  if (mount.sessions.of(session.id).rows.hasShown('crowded')) return
  const { start, windowTokens, density } = pressure
  const header = tokensOf({ ...session.requestHeader(), messages: [] })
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
  if (!hasReached(start, agent.session, meter)) return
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
