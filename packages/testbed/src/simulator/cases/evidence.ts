/** Main requests that fail, for their size or not, and usage that cannot be believed. */
import type { SeenRequest } from '../provider.ts'
import { chineseNoteText, findings, noteText, showsWholeNote, workOnTask } from '../task.ts'
import type { Answer } from '../wire.ts'
import { AS_CHEAP_AS_STOCK, type Behaviour, type Case, K, refuse, SHIPPED_32K, summary, when } from './case.ts'

type Provider = Pick<Case, 'answerMain' | 'answerCompaction'>

/** Gives this error to any request for which `holds`, a summary request too. */
function refusing(holds: (request: SeenRequest) => boolean, error: Answer): Provider {
  return { answerMain: (request) => (holds(request) ? error : undefined), answerCompaction: when(holds, error) }
}

/** As stock dsh does: the turn ends with the provider's own error, and the history stays. */
function asStock(holds: (request: SeenRequest) => boolean, status: number, message: string): Provider & Partial<Case> {
  const limits = { untouched: true, warning: message } as const
  return { asShipped: true, steps: 20, ...refusing(holds, refuse(status, message)), right: 'dies', limits }
}

const fromStep8 = ({ step }: SeenRequest): boolean => step >= 8
const over16k = ({ tokens }: SeenRequest): boolean => tokens > 16 * K

const NO_COMPACTION = { requests: 0, untouched: true } as const
/** Whether each request in turn is answered or refused. Some runs of refusals have only one answer between them. */
const FLAKY = '.x.xx.xx.xxxxxx.xxx.'

export const EVIDENCE = {
  'retired-model': {
    does: 'from step 8, answers every request with 400 "is no longer supported"',
    contextWindow: 128 * K,
    ...asStock(fromStep8, 400, 'The model stub is no longer supported'),
  },
  'model-named-large': {
    does: 'does the same with "Invalid model: mistral-large-2407"',
    contextWindow: 128 * K,
    ...asStock(fromStep8, 400, 'Invalid model: mistral-large-2407'),
  },
  'false-overflow': {
    does: 'from step 1, answers every request with a 400 that dsh itself takes for an overflow',
    contextWindow: 128 * K,
    ...asStock(({ step }) => step >= 1, 400, 'The maximum context length is 8192 tokens on the retired plan'),
  },
  'poisoned-result': {
    does: 'refuses any request that holds the ninth result, in Chinese',
    contextWindow: 32 * K,
    ...asStock(({ prompt }) => showsWholeNote(prompt, 9), 400, '输入内容可能包含不安全或敏感内容'),
  },
  throttled: {
    does: 'answers a request over 16,384 tokens with a 429 whose numbers say that it could pass later',
    contextWindow: 32 * K,
    waits: true,
    ...asStock(over16k, 429, 'Tokens per minute: Limit 30000, Used 13616, Requested 17000'),
  },
  'overflow-as-500': {
    does: 'answers a request over 16,384 tokens with 500 "Context size has been exceeded."',
    ...SHIPPED_32K,
    waits: true,
    ...refusing(over16k, refuse(500, 'Context size has been exceeded.')),
  },
  'overflow-as-502': {
    does: 'does the same with a bare 502',
    ...SHIPPED_32K,
    waits: true,
    ...refusing(over16k, refuse(502, '')),
  },
  'overflow-in-korean': {
    does: 'does the same with a 400 in Korean',
    ...SHIPPED_32K,
    steps: 30,
    waits: true,
    ...refusing(over16k, refuse(400, '요청이 허용 범위를 초과했습니다')),
  },
  'throttled-in-words': {
    does: 'from step 10, for 20 s, refuses large requests with "Throttling error: Too many tokens" and no status',
    asShipped: true,
    contextWindow: 128 * K,
    waits: true,
    ...refusing(
      ({ tokens, step, stepTimes }) =>
        step >= 10 && tokens > 12 * K && Date.now() - (stepTimes[10] ?? Infinity) < 20_000,
      { overloaded: 'Throttling error: Too many tokens, please wait before trying again.' },
    ),
    limits: { ...NO_COMPACTION, warning: 'Waiting for the provider' },
  },
  'filter-mid-reply': {
    does: 'from step 10, streams some text and ends in `content_filter`',
    asShipped: true,
    contextWindow: 128 * K,
    answerMain: ({ step }) => (step >= 10 ? { text: 'The next note says', filtered: true } : undefined),
    answerCompaction: summary,
    right: 'dies',
    limits: NO_COMPACTION,
  },
  'flaky-for-ever': {
    does: 'answers 70% of main requests with a 503, up to six in a row; dsh retries for ever',
    asShipped: true,
    contextWindow: 256 * K,
    providerSettings: { retryPolicy: { mode: 'always', backoff: { initialDelayMs: 1, maxDelayMs: 1 } } },
    answerMain: ({ step }) => (FLAKY[step % FLAKY.length] === 'x' ? refuse(503, 'Service unavailable') : undefined),
    answerCompaction: summary,
    limits: NO_COMPACTION,
  },
  'two-backends': {
    does: 'from step 10, answers every other main request with 400 "model not loaded"',
    asShipped: true,
    contextWindow: 128 * K,
    answerMain: ({ step }) => (step >= 10 && step % 2 === 0 ? refuse(400, 'model not loaded') : undefined),
    answerCompaction: summary,
    mayDie: true,
    limits: NO_COMPACTION,
  },
  'main-reply-capped': {
    does: 'cuts a main reply at its own cap of 1,000 tokens, at 70% of the window',
    ...SHIPPED_32K,
    steps: 20,
    answerMain: ({ tokens, prompt }) =>
      tokens > 23_000 ? { text: findings(prompt, 4000), truncated: true, reports: { outputTokens: 1000 } } : undefined,
    answerCompaction: summary,
    right: 'dies',
    limits: { untouched: true },
  },
} satisfies Record<string, Case>

/** Works and summarizes well, and reports so. */
function reporting(reports: (request: SeenRequest) => Answer['reports']): Provider {
  const reported = (behaviour: Behaviour) => (request: SeenRequest) => ({
    ...behaviour(request),
    reports: reports(request),
  })
  return { answerMain: reported(({ prompt }) => workOnTask(prompt)), answerCompaction: reported(summary) }
}

export const FIGURES = {
  'absurd-usage': {
    does: 'reports 9,000 times the true input',
    ...SHIPPED_32K,
    steps: 24,
    ...reporting(({ tokens }) => ({ inputTokens: 9000 * tokens })),
    limits: { usageAsReported: true },
    onCurrentRelease: { limits: { usageAsReported: true, checkpoints: 2, extraRequests: 0 } },
  },
  'cache-counted-twice': {
    does: 'adds the cached tokens to the input once more',
    ...SHIPPED_32K,
    steps: 24,
    ...reporting(({ tokens, uncachedTokens }) => ({ inputTokens: 2 * tokens - uncachedTokens })),
    limits: { usageAsReported: true, costRatio: 1.02 },
    onCurrentRelease: { limits: { usageAsReported: true, checkpoints: 2, extraRequests: 0 } },
  },
  'cache-left-out': {
    does: 'reports only the input that was not cached',
    ...SHIPPED_32K,
    steps: 24,
    ...reporting(({ uncachedTokens }) => ({ inputTokens: uncachedTokens, cachedTokens: 0 })),
    limits: { checkpoints: 2, extraRequests: 0, uncachedTokens: AS_CHEAP_AS_STOCK.uncachedTokens },
  },
  'one-usage-spike': {
    does: 'reports 52,000 input tokens for the first step, and the truth after it; the files are in Chinese',
    contextWindow: 64 * K,
    steps: 16,
    files: Object.fromEntries(
      Array.from({ length: 16 }, (_, index) => [`note-${index + 1}.txt`, chineseNoteText(index + 1, 100)]),
    ),
    ...reporting(({ kind, step }) => (kind === 'main' && step === 0 ? { inputTokens: 52_000 } : undefined)),
    limits: { usageAsReported: true },
  },
  'postponed-drops-rules': {
    does: "is fine; a 60 KB AGENTS.md nearly reaches dsh's own trigger",
    contextWindow: 30 * K,
    onCurrentRelease: { contextWindow: 28 * K },
    files: { 'AGENTS.md': noteText(0, 740) },
    answerCompaction: summary,
    limits: { keepsRules: true },
  },
  'floor-at-trigger': {
    does: 'is fine; a 60 KB AGENTS.md, which dsh adds again after each compaction, nearly reaches the trigger',
    asShipped: true,
    contextWindow: 28 * K,
    steps: 20,
    files: { 'AGENTS.md': noteText(0, 740) },
    answerCompaction: summary,
    limits: { costRatio: 1.02, warning: 'Little room is left' },
    onCurrentRelease: { limits: { checkpoints: 7, extraRequests: 0, warning: 'Little room is left' } },
  },
  'small-web-window': {
    does: "is fine; the web profile's tools fill most of the window",
    asShipped: true,
    web: {},
    steps: 28,
    answerCompaction: summary,
    limits: { checkpoints: 14 },
  },
} satisfies Record<string, Case>
