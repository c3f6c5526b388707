/** No good summary comes, or dsh never asks for one. */
import { summarize, TASK_CODE } from '../task.ts'
import { outputCap } from '../wire.ts'
import {
  AS_CHEAP_AS_STOCK,
  type Case,
  DSML_MARKUP,
  HERMES_MARKUP,
  K,
  leaking,
  preamble,
  refuse,
  sentenceAndCall,
  SHIPPED_32K,
  summary,
  when,
} from './case.ts'

export const SURVIVAL = {
  forgetful: {
    does: 'writes well-formed summaries that leave out what the user said',
    answerCompaction: ({ prompt }) => ({ text: summarize(prompt.replaceAll(TASK_CODE, '')) }),
  },
  'never-summarizes': {
    does: 'always answers with call markup',
    adapter: 'deepseek',
    steps: 60,
    answerCompaction: () => ({ text: DSML_MARKUP }),
    right: 'model-free',
    limits: { checkpointTokens: 2 * K },
  },
  'content-filter': {
    does: 'refuses every summary request for its content',
    answerCompaction: () => refuse(400, 'The prompt was blocked because it triggered our content management policy.'),
    right: 'model-free',
  },
  'no-room-left': {
    does: 'never summarizes; obeys tiny caps, so no overflow error comes',
    contextWindow: 32 * K,
    steps: 30,
    answerCompaction: () => ({ text: HERMES_MARKUP }),
    obeysTinyCaps: true,
    right: 'model-free',
  },
  'tiny-caps': { does: 'is fine, and obeys tiny caps', obeysTinyCaps: true, answerCompaction: summary },
  'bare-413': {
    does: 'answers a main request over 11,500 tokens with an empty 413',
    adapter: 'deepseek',
    waits: true,
    answerCompaction: summary,
    answerMain: ({ tokens }) => (tokens > 11_500 ? refuse(413, '') : undefined),
  },
} satisfies Record<string, Case>

const LARGE = { asShipped: true, contextWindow: 128 * K, steps: 120 }
const SMALL = { ...SHIPPED_32K, steps: 40 }

export const AS_SHIPPED = {
  'large-window': { does: 'is fine', ...LARGE, steps: 60, answerCompaction: summary, limits: AS_CHEAP_AS_STOCK },
  'large-window-calls': {
    does: 'calls, or leaks the call, while it sees tools',
    ...LARGE,
    answerCompaction: leaking(HERMES_MARKUP),
  },
  'deepseek-calls': {
    does: 'writes a sentence and a call, unless told `none`',
    ...LARGE,
    adapter: 'deepseek',
    noneLosesCache: true,
    answerCompaction: when(({ callable }) => callable, sentenceAndCall),
  },
  'small-window-overflow': {
    does: 'is fine, and reports the overflow',
    ...SMALL,
    answerCompaction: summary,
  },
  'small-window-no-room': {
    does: 'is fine; obeys tiny caps',
    ...SMALL,
    answerCompaction: summary,
    obeysTinyCaps: true,
  },
  'model-output-limit': {
    does: "refuses a cap over the model's 16,384",
    ...LARGE,
    modelSettings: { maxTokens: 16 * K },
    answerCompaction: when(
      ({ body }) => outputCap(body) > 16 * K,
      ({ body }) =>
        refuse(
          400,
          `max_tokens is too large: ${outputCap(body)}. This model supports at most 16384 completion tokens.`,
        ),
    ),
    // Every fifth compaction tries dsh's own cap again.
    limits: { extraRequests: 2 },
  },
  'cap-in-words': {
    does: 'does the same with "Validation error" and no status',
    ...LARGE,
    modelSettings: { maxTokens: 16 * K },
    answerCompaction: when(({ body }) => outputCap(body) > 16 * K, {
      overloaded: 'Validation error: The maximum tokens you requested exceeds the model limit of 16384',
    }),
    limits: { extraRequests: 2 },
  },
  'mistyped-option': {
    does: "writes a sentence and a call; the shim's row says `toolResultMaxChar`",
    asShipped: true,
    shimConfig: { toolResultMaxChar: 2000 },
    answerCompaction: preamble,
    limits: { warning: 'toolResultMaxChars' },
  },
} satisfies Record<string, Case>
