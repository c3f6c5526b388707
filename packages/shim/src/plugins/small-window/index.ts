/**
 * Starts dsh's own engine in a window that is too small for dsh's trigger ever to fire. In any window, it says so when
 * the fixed part of the request leaves compactions little to free.
 */
import type { Notice } from '../../host/chat.ts'
import type { Hooks, StatusPart } from '../../host/hooks.ts'
import { hasReached, triggerOf } from '../../host/pressure.ts'
import { agentOf, serviceFor } from '../../host/services.ts'
import type { Shared } from '../../host/shared.ts'
import { print } from '../../host/stderr.ts'
import type { Start } from '../../host/trigger.ts'
import type { Agent, Host, Session, Step } from '../../host/types.ts'
import { routeName } from '../../options/route.ts'
import { tokensOf } from '../../session/size.ts'
import { formatNumber } from '../../text/counted.ts'
import { compactSpan, fixedIn, freedBy, spanToCompact, usefulTokens, visibleIn } from '../../host/span.ts'

const CROWDED = 'Little room is left for the conversation. Shorten AGENTS.md, use fewer tools or raise contextWindow.'

function crowdedNotice(fixedTokens: number, windowTokens: number): Notice {
  const why = `The system prompt, tools and instructions take about ${formatNumber(fixedTokens)} of the window's ${formatNumber(windowTokens)} tokens, and no compaction frees those.`
  return { headline: CROWDED, why, isProblem: true }
}

export function smallWindow(host: Host, { settings, chat, mainRequests }: Shared): Hooks {
  const crowded = new WeakSet<Session>()
  const announcedRoutes = new Set<string>()

  /** At a compaction's start, whichever child started it. */
  async function announce({ id }: Session): Promise<void> {
    const agent = agentOf(host, id)
    const { route, start } = (agent && (await triggerOf(host, agent))) ?? {}
    if (route === undefined || start?.by !== 'shim' || announcedRoutes.has(routeName(route))) return
    announcedRoutes.add(routeName(route))
    print(
      `dsh would never compact the small window of ${routeName(route)}, so the shim does, from ${start.tokens} tokens. \`dsh-tool-choice status\` prints the settings with which dsh does it itself.`,
    )
  }

  async function reportCrowding(agent: Agent, start: Start, windowTokens: number, density: number): Promise<void> {
    const { session } = agent
    if (crowded.has(session)) return
    const header = tokensOf({ ...session.requestHeader(), messages: [] })
    const fixed = Math.round(density * (header + fixedIn(await visibleIn(host, agent))))
    if (fixed <= Math.max(windowTokens / 2, 0.75 * start.tokens)) return
    crowded.add(session)
    chat.notify(session.id, crowdedNotice(fixed, windowTokens))
  }

  /** Does what dsh would do if its trigger could fire: prunes, and compacts if that was not enough. */
  async function compactForDsh({ agent, signal }: Step, start: Start, density: number): Promise<void> {
    serviceFor(host, agent, 'toolResultPruner')?.pruneSession(agent.session)
    if (!hasReached(host, agent, start.tokens)) return
    const span = spanToCompact(await visibleIn(host, agent), start)
    if (freedBy(span) * density < usefulTokens(start)) return
    await compactSpan(host, { agent, signal }, span)
  }

  async function beforeStep(step: Step): Promise<void> {
    const { agent } = step
    const trigger = await triggerOf(host, agent)
    if (trigger?.start === undefined || !hasReached(host, agent, trigger.start.tokens)) return
    const { route, start, windowTokens } = trigger
    const density = mainRequests.density(agent.session.id, route)
    await reportCrowding(agent, start, windowTokens, density)
    if (start.by === 'shim') await compactForDsh(step, start, density)
  }

  async function status(agent: Agent): Promise<StatusPart> {
    const start = (await triggerOf(host, agent))?.start
    if (!crowded.has(agent.session) || start === undefined || !hasReached(host, agent, start.tokens))
      return { lines: [] }
    return { advice: { about: 'crowding', text: CROWDED }, lines: [] }
  }

  return {
    beforeStep,
    status,
    async event(session, { type, data }) {
      if (type === 'compaction/start' && data?.turn !== null && !settings.quiet) await announce(session)
    },
  }
}
