/** What the user reads while the shim waits, and when the window is too small to work in. */
import { lastFailure, quoted, routeOf } from '../compaction/causes.ts'
import type { Attempt } from '../compaction/job.ts'
import { formatNumber } from '../text/counted.ts'
import { inOneLine, type Notice } from './notices.ts'

export function waitingNotice(attempts: readonly Attempt[]): Notice {
  return [
    'Waiting for the provider, two minutes at most. If you stop the turn, your history is kept.',
    `The window is full, and ${routeOf(attempts)} cannot write a summary just now: ${quoted(inOneLine(lastFailure(attempts)?.excerpt ?? ''))}.`,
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
