/**
 * Starts dsh's own engine in a window that is too small for dsh's trigger ever to fire. In any window, it tells the user
 * when dsh's settings or the fixed part of the request leave the conversation little room.
 */
import type { Notice } from '../../host/chat.ts'
import type { Hooks, Shared, StatusPart } from '../../host/child.ts'
import { hasReached, triggerOf } from '../../host/pressure.ts'
import { agentOf } from '../../host/services.ts'
import { compactSpan, fixedIn, isWorthCompacting, spanAfterPruning, visibleIn } from '../../host/span.ts'
import { print } from '../../host/stderr.ts'
import type { Start } from '../../host/trigger.ts'
import type { Agent, Host, Session, Step } from '../../host/types.ts'
import { routeName } from '../../options/route.ts'
import { formatNumber } from '../../text/counted.ts'

const CROWDED = 'Little room is left for the conversation. Shorten AGENTS.md, use fewer tools or raise contextWindow.'

/** dsh's headroom can start a compaction under this share of the window. */
const EARLY_SHARE = 1 / 3

function earlyNotice(startTokens: number, windowTokens: number): Notice {
  return {
    headline: `dsh compacts at only ${Math.round((100 * startTokens) / windowTokens)}% of this model's window. To use more, set headroomTokens: 8192.`,
    why: "dsh sets that headroom aside, and the model's output cap. It is a setting of dsh's compaction: dsh-tool-choice status says where it goes.",
    isProblem: false,
  }
}

function crowdedNotice(fixedTokens: number, windowTokens: number): Notice {
  const why = `The system prompt, tools and instructions take about ${formatNumber(fixedTokens)} of the window's ${formatNumber(windowTokens)} tokens, and no compaction frees those.`
  return { headline: CROWDED, why, isProblem: true }
}

export function smallWindow(host: Host, { settings, chat, mainRequests }: Shared): Hooks {
  const crowded = new WeakSet<Session>()
  const announcedRoutes = new Set<string>()

  /** Once for each route whose trigger is not where the user would expect it. */
  async function reportTrigger({ id }: Session, isCompacting: boolean): Promise<void> {
    if (settings.quiet) return
    const agent = agentOf(host, id)
    const trigger = agent && (await triggerOf(host, agent))
    if (trigger?.start === undefined || announcedRoutes.has(routeName(trigger.route))) return
    const { route, start, windowTokens, policy } = trigger
    const isHeldByHeadroom = start.tokens < Math.floor(windowTokens * (policy.thresholdRatio ?? 0))
    if (start.by === 'dsh' && isHeldByHeadroom && start.tokens < windowTokens * EARLY_SHARE) {
      chat.notify(id, earlyNotice(start.tokens, windowTokens))
    } else if (start.by === 'shim' && isCompacting) {
      print(
        `dsh would never compact the small window of ${routeName(route)}, so the shim does, from ${start.tokens} tokens.`,
      )
    } else return
    announcedRoutes.add(routeName(route))
  }

  async function reportCrowding(agent: Agent, start: Start, windowTokens: number, density: number): Promise<void> {
    const { session } = agent
    if (crowded.has(session)) return
    const fixed = Math.round(density * fixedIn(agent, await visibleIn(host, agent)))
    if (fixed <= Math.max(windowTokens / 2, 0.75 * start.tokens)) return
    crowded.add(session)
    chat.notify(session.id, crowdedNotice(fixed, windowTokens))
  }

  async function beforeStep(step: Step): Promise<void> {
    const { agent } = step
    const trigger = await triggerOf(host, agent)
    if (trigger?.start === undefined || !hasReached(host, agent, trigger.start.tokens)) return
    const { route, start, windowTokens } = trigger
    const density = mainRequests.density(agent.session.id, route)
    await reportCrowding(agent, start, windowTokens, density)
    if (start.by === 'dsh') return
    const span = await spanAfterPruning(host, agent, start)
    if (isWorthCompacting(span, start, density)) await compactSpan(host, step, span)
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
      const isCompacting = type === 'compaction/start' && data?.turn !== null
      if (isCompacting || type === 'assistant/message') await reportTrigger(session, isCompacting)
    },
  }
}
