/** Summary requests that fail. */
import { overflowError, type SeenRequest, tokensIn } from '../provider.ts'
import { underTitles } from '../task.ts'
import { outputCap, type WireMessage } from '../wire.ts'
import {
  type Behaviour,
  callWhileToolsShow,
  type Case,
  endlessReasoning,
  K,
  refuse,
  SHIPPED_32K,
  summary,
  when,
} from './case.ts'

const ONE_PIXEL_PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
)
const PICTURES = ['a.png', 'b.png', 'c.png']
const SMALL_CONTEXT = 4 * K
/** Well-formed, and all that a model can say when it sees no history. */
const BLIND_SUMMARY = underTitles([
  '- The user wants help from a coding agent with a software project.',
  '- Reading files with line numbers, and running shell commands.',
  '- The working folder holds the project.',
  '- No errors have come up.',
  '- Carry on with the project.',
  '- Getting an overview of the working folder.',
  '- List the files.',
  '- Check exit codes before going on.',
])

const forSteps =
  (count: number) =>
  ({ step, earlierSummarySteps: [first = step] }: SeenRequest): boolean =>
    step < first + count
const forSeconds =
  (seconds: number) =>
  ({ summarySeconds }: SeenRequest): boolean =>
    summarySeconds < seconds
/** The server has half of the declared window, so the first compaction comes at an overflow. */
const LAST_CHANCE: Partial<Case> = {
  ...SHIPPED_32K,
  answerMain: ({ tokens }) => (tokens > 16 * K ? overflowError(16 * K, tokens) : undefined),
}
const imagesIn = ({ prompt }: SeenRequest): number => prompt.split('"type":"image_url"').length - 1
const TOO_MANY_IMAGES = refuse(400, 'At most 10 image(s) may be provided in one request.')
const isUser = (message?: WireMessage): boolean => message?.role === 'user'

/** As Ollama does: it keeps the system prompt and the newest whole messages that fit, and reports only those. */
const dropWhatDoesNotFit: Behaviour = (request) => {
  if (request.tokens <= SMALL_CONTEXT) return summary(request)
  const droppable = request.body.messages.slice(0, -1).filter(({ role }) => role !== 'system')
  let inputTokens = request.tokens
  for (const message of droppable) {
    if (inputTokens > SMALL_CONTEXT) inputTokens -= tokensIn(JSON.stringify(message).length)
  }
  return { text: BLIND_SUMMARY, reports: { inputTokens: Math.min(inputTokens, SMALL_CONTEXT) } }
}

export const ERRORS = {
  'gateway-504': {
    does: 'answers summary requests with 504 for one step',
    contextWindow: 64 * K,
    steps: 38,
    answerCompaction: when(forSteps(1), refuse(504, 'Upstream took too long to respond')),
    limits: { wholeHistory: true },
  },
  outage: {
    does: 'answers summary requests with 503 for 30 s; obeys tiny caps',
    ...SHIPPED_32K,
    steps: 30,
    waits: true,
    answerCompaction: when(forSeconds(30), refuse(503, 'Service unavailable')),
    obeysTinyCaps: true,
  },
  'stalled-summary': {
    does: 'lets every summary request hang until the idle time-out',
    contextWindow: 64 * K,
    steps: 38,
    providerSettings: { streamIdleTimeoutMs: 3000 },
    answerCompaction: () => ({ stall: true }),
    limits: { tries: 2, warning: 'Compaction failed' },
  },
  'overloaded-in-stream': {
    does: 'overflows at 16,384 tokens; for 2 s, ends summary streams with an `overloaded_error` event',
    ...LAST_CHANCE,
    answerCompaction: when(forSeconds(2), { text: '## Primary', overloaded: true }),
  },
  'retry-after': {
    does: 'overflows at 16,384 tokens; for 20 s, answers summary requests with 429 and `Retry-After: 20`',
    ...LAST_CHANCE,
    waits: true,
    answerCompaction: when(forSeconds(20), { error: { status: 429, message: 'Slow down', retryAfterSeconds: 20 } }),
    limits: { warning: 'Waiting for the provider' },
  },
  'minute-quota': {
    does: 'overflows at 16,384 tokens; for 5 s, answers summary requests with 429 "Quota exceeded"',
    ...LAST_CHANCE,
    answerCompaction: when(forSeconds(5), refuse(429, 'Quota exceeded for requests per minute. Please retry in 5.2s.')),
  },
  'cannot-afford-cap': {
    does: 'answers a cap over 30,104 with 402 "requires more credits, or fewer max_tokens"',
    asShipped: true,
    contextWindow: 128 * K,
    steps: 90,
    answerCompaction: when(
      ({ body }) => outputCap(body) > 30_104,
      ({ body }) =>
        refuse(
          402,
          `This request requires more credits, or fewer max_tokens. You requested up to ${outputCap(body)} tokens, but can only afford 30104.`,
        ),
    ),
    limits: { extraRequests: 2 },
  },
  'cap-below-budget': {
    does: 'with thinking on, refuses a cap up to 32,768 as below its thinking budget',
    adapter: 'deepseek',
    ...SHIPPED_32K,
    steps: 30,
    providerSettings: { maxTokens: 64 * K },
    answerCompaction: when(
      ({ body }) => body.thinking?.type !== 'disabled' && outputCap(body) <= 32 * K,
      refuse(400, 'max_completion_tokens must be greater than thinking_budget [32768]'),
    ),
    limits: { extraRequests: 1 },
  },
  'string-limit': {
    does: 'calls while it sees tools; refuses a message over 4,000 characters in a gated request',
    answerCompaction: (request) => {
      const longest = Math.max(...request.body.messages.slice(1).map(({ content }) => JSON.stringify(content).length))
      if (request.hasTools || longest <= 4000) return callWhileToolsShow(request)
      return refuse(
        400,
        `String too long. Expected a string with maximum length 4000, but got one with length ${longest}.`,
      )
    },
  },
  'drop-at-overflow': {
    does: 'overflows at 16,384 tokens, and drops the stream of the first summary',
    ...LAST_CHANCE,
    answerCompaction: when(({ earlierSummarySteps }) => earlierSummarySteps.length === 0, {
      text: '## Primary Request',
      hang: true,
      drop: true,
    }),
  },
  'cap-too-high': {
    does: "refuses a summary's cap over 2,048, and states the range",
    adapter: 'deepseek',
    answerCompaction: when(
      ({ body }) => outputCap(body) > 2 * K,
      refuse(400, 'Invalid max_tokens value, the valid range of max_tokens is [1, 2048]'),
    ),
    // No number in an error is read, so a summary comes only where the main requests have a cap within the range.
    right: 'model-free',
    onCurrentRelease: { right: 'kept', limits: { extraRequests: 2 } },
  },
  'reasoning-mandatory': {
    does: 'reasons up to the cap, unless effort is `low` or the cap is over 8,192; refuses to turn thinking off',
    adapter: 'deepseek',
    answerCompaction: (request) => {
      const { body } = request
      if (body.thinking?.type === 'disabled')
        return refuse(400, 'Reasoning is mandatory for this endpoint and cannot be disabled.')
      return body.reasoning_effort === 'low' || outputCap(body) > 8 * K ? summary(request) : endlessReasoning(request)
    },
  },
  'strict-alternation': {
    does: 'answers two user messages in a row with 500, in a summary request',
    answerCompaction: when(
      ({ body: { messages } }) => messages.some((message, index) => isUser(message) && isUser(messages[index + 1])),
      refuse(
        500,
        'After the optional system message, conversation roles must alternate user/assistant/user/assistant/...',
      ),
    ),
    right: 'model-free',
    waits: true,
  },
  'too-many-images': {
    does: 'refuses a summary request with more than two images; the task opens three',
    modelSettings: { input: ['text', 'image'] },
    files: Object.fromEntries(PICTURES.map((name) => [name, ONE_PIXEL_PNG])),
    answerMain: ({ step }) =>
      step < PICTURES.length ? { call: { name: 'read_image', arguments: { file_path: PICTURES[step] } } } : undefined,
    answerCompaction: when(
      (request) => imagesIn(request) > 2,
      refuse(400, 'At most 2 image(s) may be provided in one request.'),
    ),
  },
  'too-many-screenshots': {
    does: 'refuses any request with more than ten images; the task opens eleven',
    asShipped: true,
    contextWindow: 128 * K,
    waits: true,
    modelSettings: { input: ['text', 'image'] },
    files: { 'screen.png': ONE_PIXEL_PNG },
    answerMain: (request) => {
      if (imagesIn(request) > 10) return TOO_MANY_IMAGES
      const isOpening = request.step < 11 && !request.prompt.includes('note-1.txt')
      return isOpening ? { call: { name: 'read_image', arguments: { file_path: 'screen.png' } } } : undefined
    },
    answerCompaction: when((request) => imagesIn(request) > 10, TOO_MANY_IMAGES),
    limits: { warning: 'and 11 images' },
  },
  'tpm-too-large': {
    does: 'answers a summary request over 2,500 tokens with 429 "Request too large"',
    answerCompaction: when(
      ({ tokens }) => tokens > 2500,
      ({ tokens }) =>
        refuse(429, `Request too large for stub on tokens per min (TPM): Limit 2500, Requested ${tokens}.`),
    ),
    right: 'model-free',
    waits: true,
  },
  'silent-drop': {
    does: 'silently drops the messages of a summary request that do not fit 4,096 tokens; reports no cache hits',
    hidesCache: true,
    answerCompaction: dropWhatDoesNotFit,
  },
} satisfies Record<string, Case>
