/** What the user reads while the shim waits, and when the window is too small to work in. */
import { lastFailure, quoted, routeOf } from '../plugins/summary/causes.ts'
import type { Attempt } from '../plugins/summary/job.ts'
import type { LlmFailure, Route } from '../session/types.ts'
import { routeName } from '../options/route.ts'
import { escapeControls, excerptOf } from '../text/escape.ts'
import { formatNumber } from '../text/counted.ts'
import { inOneLine, type Notice } from '../plugins/summary/notices.ts'

export function waitingNotice(attempts: readonly Attempt[]): Notice {
  return [
    'Waiting for the provider, two minutes at most. If you stop the turn, your history is kept.',
    `The window is full, and ${routeOf(attempts)} cannot write a summary just now: ${quoted(inOneLine(lastFailure(attempts)?.excerpt ?? ''))}.`,
  ]
}

/** @param tokens - of the refused request, and of the largest that was answered, which is 0 if none was. */
export function overflowNotice(
  route: Route,
  failure: LlmFailure,
  tokens: { refused: number; answered: number },
): Notice {
  const about = (count: number): string => formatNumber(Math.floor(count / 100) * 100)
  const window = Math.floor((tokens.answered || tokens.refused * 0.8) / 1000) * 1000
  const answered = tokens.answered > 0 ? `, as it did one of about ${about(tokens.answered)} before` : ''
  return [
    `The server takes less than dsh expects, so dsh compacts now. Set contextWindow to ${window}.`,
    `${escapeControls(routeName(route))} kept refusing a request of about ${about(tokens.refused)} tokens with ${quoted(inOneLine(excerptOf(failure.message)))}. It answered the same request without the older history${answered}. contextWindow is in dsh's settings for the model.`,
  ]
}

export const CROWDED =
  'Little room is left for the conversation. Shorten AGENTS.md, use fewer tools or raise contextWindow.'

export function crowdedNotice(fixedTokens: number, windowTokens: number): Notice {
  return [
    CROWDED,
    `The system prompt, tools and instructions take about ${formatNumber(fixedTokens)} of the window's ${formatNumber(windowTokens)} tokens, and no compaction frees those.`,
  ]
}
