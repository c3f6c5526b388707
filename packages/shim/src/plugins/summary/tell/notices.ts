/** What the user reads of a compaction. */
import type { Notice } from '../../../host/chat.ts'
import type { Settings } from '../../../options/config.ts'
import { cachedTokens, totalUsage, uncachedTokens } from '../../../session/size.ts'
import { quoted } from '../../../text/escape.ts'
import { causeOf, describe, lastFailure, routeOf } from '../causes.ts'
import type { Attempt } from '../job.ts'

function whyNoSummary(attempts: readonly Attempt[]): string {
  const { error, excerpt = '' } = lastFailure(attempts) ?? {}
  const words = error && excerpt ? ` ${quoted(excerpt)}` : ''
  return `No summary came from ${routeOf(attempts)}: ${causeOf(attempts).reason}${words}.`
}

function withFix(happened: string, attempts: readonly Attempt[]): Notice {
  return { headline: `${happened} To fix it, ${causeOf(attempts).fix}.`, why: whyNoSummary(attempts), isProblem: true }
}

/** The last resort gets no second row for the same cause, so this one has to stay true after it. */
export function failureNotice(attempts: readonly Attempt[], { lastResort, record }: Settings): Notice {
  const mayFollow = lastResort && lastFailure(attempts)?.kind !== 'not-ours'
  if (!mayFollow) return withFix('Compaction failed, and your history is kept.', attempts)
  const notice = withFix(record ? 'Compaction failed, but your task is safe.' : 'Compaction failed.', attempts)
  return { ...notice, why: `${notice.why} If the window fills, it gets a checkpoint that no model wrote.` }
}

export function modelFreeNotice(attempts: readonly Attempt[]): Notice {
  return withFix('The task goes on from a checkpoint that no model wrote.', attempts)
}

export function waitingNotice(attempts: readonly Attempt[]): Notice {
  const words = quoted(lastFailure(attempts)?.excerpt ?? '')
  return {
    headline: 'Waiting for the provider, two minutes at most. If you stop the turn, your history is kept.',
    why: `The window is full, and ${routeOf(attempts)} cannot write a summary just now: ${words}.`,
    isProblem: false,
  }
}

/** For a turn that ends in an overflow. `attempts` are those of the compaction that failed, if one did. */
export function whyTurnEnded(attempts: readonly Attempt[] | undefined): string {
  if (attempts === undefined) {
    return 'The newest message or step does not fit the window. Send another message, or raise contextWindow. Compaction never replaces the newest part, so it can only be cut short once something follows it.'
  }
  const { headline, why } = withFix('The window is full, and compaction failed.', attempts)
  return `${headline} ${why}`
}

/** For a compaction that gave a summary. Undefined unless the reroute's target failed first. */
export function rerouteNotice(attempts: readonly Attempt[]): Notice | undefined {
  const rerouted = attempts.filter(({ summarizer }) => summarizer.isReroute)
  if (rerouted.length === 0 || rerouted.length === attempts.length) return undefined
  const headline =
    "The reroute failed, so the session's own model wrote the summary. Check reroute in cordis.patch.yml."
  return { headline, why: whyNoSummary(rerouted), isProblem: true }
}

/** For a compaction that gave a summary. Undefined unless it was gated only because the provider reports no cache. */
export function cacheTip(attempts: readonly Attempt[]): Notice | undefined {
  const [first] = attempts
  if (first === undefined || !first.plan.gated) return undefined
  const { strategy, hasCache, isReroute, rememberedPlan, prefixRequest } = first.summarizer
  if (strategy !== 'auto' || hasCache || isReroute || rememberedPlan || !prefixRequest.tools?.length) return undefined
  return {
    headline: 'If your server caches prompts, set strategy: cache-first to make compaction faster.',
    why: `${routeOf([first])} reports no cache hits, so the shim sent the history without tools, and the server read it all again. The option goes in the shim's row in cordis.patch.yml.`,
    isProblem: false,
  }
}

export function summaryLine(attempts: readonly Attempt[]): string {
  const last = attempts.at(-1)
  if (last === undefined) return 'summary'
  const parts = [`summary from ${routeOf(attempts)} (${describe(last)})`]
  const setbacks = attempts
    .slice(0, -1)
    .map((attempt) => `${attempt.failure?.cause ?? 'a long summary'} (${describe(attempt)})`)
  if (setbacks.length > 0) parts.push(`after ${setbacks.join(', ')}`)
  const usage = totalUsage(attempts.map((attempt) => attempt.usage))
  if (usage) parts.push(`${cachedTokens(usage)} cached and ${uncachedTokens(usage)} uncached tokens`)
  if (last.summarizer.banToken?.isSent === false)
    parts.push('banToken was not sent: it needs the patches and openai-completions')
  return parts.join('; ')
}
