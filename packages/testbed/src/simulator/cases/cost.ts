/** Cases in which the cache or the number of requests is at stake. */
import { noteText } from '../task.ts'
import { AS_CHEAP_AS_STOCK, call, callWhileToolsShow, type Case, K, refuse, summary, when } from './case.ts'

export const COST = {
  healthy: {
    does: 'is fine',
    contextWindow: 128 * K,
    steps: 200,
    answerCompaction: summary,
    limits: AS_CHEAP_AS_STOCK,
  },
  'none-loses-cache': {
    does: 'is fine, but `none` misses its cache',
    adapter: 'deepseek',
    noneLosesCache: true,
    answerCompaction: summary,
    limits: AS_CHEAP_AS_STOCK,
  },
  'cold-prefill': {
    does: 'outlasts the idle timeout on a summary request with over 2,000 uncached tokens',
    providerSettings: { streamIdleTimeoutMs: 5000 },
    answerCompaction: when(({ uncachedTokens }) => uncachedTokens > 2000, { stall: true }),
  },
  'just-pruned': {
    does: 'is fine; the first file is long, so dsh prunes and compacts in one step',
    contextWindow: 25_000,
    // Each window puts a step so far over the trigger that pruning alone does not help.
    onCurrentRelease: { contextWindow: 24_200 },
    files: { 'note-1.txt': noteText(1, 97) },
    answerCompaction: summary,
    limits: AS_CHEAP_AS_STOCK,
  },
  'effort-cache': {
    does: 'is fine; the session runs at effort `max`, and dsh sends summaries at `high`',
    adapter: 'deepseek',
    reasoningEffort: 'max',
    noneLosesCache: true,
    answerCompaction: summary,
    limits: AS_CHEAP_AS_STOCK,
  },
  'always-calls': {
    does: 'calls whenever tools are present',
    steps: 30,
    answerCompaction: callWhileToolsShow,
    limits: { extraRequests: 8 },
  },
  'one-bad-reply': {
    does: 'calls a tool on the first summary request only',
    asShipped: true,
    steps: 40,
    answerCompaction: when(({ earlierSummarySteps }) => earlierSummarySteps.length === 0, call),
    limits: { endsCached: true, extraRequests: 1 },
  },
  blip: {
    does: 'answers the first two summary requests with 503',
    steps: 30,
    answerCompaction: when(
      ({ earlierSummarySteps }) => earlierSummarySteps.length < 2,
      refuse(503, 'Service unavailable'),
    ),
    limits: { uncachedTokens: 600 },
  },
} satisfies Record<string, Case>
