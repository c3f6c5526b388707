/** What the user reads of summaries written ahead. */
import type { Notice } from '../../host/chat.ts'
import type { LoggedCompaction } from '../../session/entry.ts'
import { escapeControls } from '../../text/escape.ts'
import type { Preparation } from './preparation.ts'

const LONG_WAIT_MS = 10_000

export const AHEAD_TIP =
  'To wait less, set the option ahead: between-turns needs pauses between your turns, and true a server that answers two long requests at once.'

export function barredNotice(provider: string): Notice {
  return {
    headline: 'A request failed beside a summary written ahead, and is sent again. Check the option ahead.',
    why: `${escapeControls(provider)} gets no more such summaries until dsh restarts. If it cannot answer two long requests at once, set ahead to between-turns or false in cordis.patch.yml.`,
    isProblem: false,
  }
}

export function barredLine(provider: string): string {
  return `No summaries are written ahead on ${escapeControls(provider)} until dsh restarts, because a request failed beside one.`
}

export function readyLine({ isRunning }: Preparation): string {
  return `A summary for the next automatic compaction is ${isRunning ? 'being written' : 'ready'}.`
}

export function wasLongWait({ startedAt = Infinity, end, saved }: LoggedCompaction): boolean {
  return saved !== undefined && (end?.time ?? 0) - startedAt >= LONG_WAIT_MS
}
