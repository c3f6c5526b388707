/**
 * A simulated model provider on loopback, with a context window and a prefix cache. It counts 4 characters a token, and
 * in the input a token for each Chinese character.
 */
import { realpathSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { fromMessages, type MessagesRequest, sendMessagesAnswer } from './messages-wire.ts'
import { PrefixCache } from './prefix-cache.ts'
import { serveOnLoopback } from './server.ts'
import { workOnTask } from './task.ts'
import { type Answer, outputCap, sendAnswer, type WireRequest, type WireUsage } from './wire.ts'

/** A request, with the facts that providers' behaviour turns on. */
export interface SeenRequest {
  /** `other` is a call without tools, such as the session title's. */
  kind: 'main' | 'compaction' | 'other'
  /** In the chat-completions form, whichever protocol carried it. */
  body: WireRequest
  /** The messages as text. */
  prompt: string
  tokens: number
  uncachedTokens: number
  hasTools: boolean
  hasToolMessages: boolean
  forbidsCalls: boolean
  /** Tools are present and `tool_choice` is not `none`. */
  callable: boolean
  /** How many main requests came before this one. */
  step: number
  /** The step of each earlier summary request. */
  earlierSummarySteps: readonly number[]
  /** Since the first summary request. */
  summarySeconds: number
  /** When each earlier main request came, in epoch milliseconds. */
  stepTimes: readonly number[]
}

export interface Exchange extends SeenRequest {
  /** The body as it was sent. */
  raw: object
  answer: Answer
  usage: WireUsage
  /** The requests that were still open when it came. */
  beside: Exchange[]
  /** The reply has ended, or the client has left. */
  isClosed?: boolean
}

export interface ProviderOptions {
  answerCompaction: (request: SeenRequest) => Answer
  /** Where this gives nothing, the model works on the task. */
  answerMain?: (request: SeenRequest) => Answer | undefined
  contextWindow?: number
  /** As on DeepSeek's API, `none` takes the schemas out of the prompt and so misses the cache. */
  noneLosesCache?: boolean
  /** As on Ollama, usage shows no cache hits. */
  hidesCache?: boolean
  /** Replies are cut at the cap that was sent, but at one under 50 only with this. pi-ai sends 1 in a nearly full window. */
  obeysTinyCaps?: boolean
}

export interface SimulatedProvider extends Disposable {
  baseURL: string
  exchanges: Exchange[]
}

/** Words from dsh's instruction, by which a provider can tell a summary request. */
export const COMPACTION_MARKER = 'acting as a compaction engine'
export const CHARS_PER_TOKEN = 4
const TINY_CAP = 50
const TEMPORARY_DIR = realpathSync(tmpdir())

export const tokensIn = (characters: number): number => Math.ceil(characters / CHARS_PER_TOKEN)

export function overflowError(limit: number, tokens: number): Answer {
  const message = `This model's maximum context length is ${limit} tokens. Your request has ${tokens} tokens.`
  return { error: { status: 400, message } }
}

function outputTokens({ reasoning = '', text = '', call }: Answer): number {
  return tokensIn(reasoning.length + text.length + (call ? JSON.stringify(call).length : 0))
}

/** What is left of an answer when generation stops after `cap` tokens. */
export function cutAt(cap: number, answer: Answer): Answer {
  if (outputTokens(answer) <= cap) return answer
  const room = cap * CHARS_PER_TOKEN
  const reasoning = answer.reasoning?.slice(0, room)
  const text = answer.text?.slice(0, room - (reasoning?.length ?? 0))
  return { reasoning, text, truncated: true, reports: { outputTokens: cap } }
}

const widenChinese = (text: string): string => text.replace(/\p{sc=Han}/gu, (han) => han.repeat(CHARS_PER_TOKEN))

/** The prompt as the model's template lays it out. The machine's temporary folder counts as `/tmp`, to keep figures alike. */
function rendered({ tools = [], messages }: WireRequest, showsTools: boolean): string[] {
  const parts = [showsTools ? tools : [], ...messages]
  return parts.map((part) => widenChinese(JSON.stringify(part).replaceAll(TEMPORARY_DIR, '/tmp')))
}

export async function startProvider(options: ProviderOptions): Promise<SimulatedProvider> {
  const { answerCompaction, answerMain, contextWindow = 16_384, noneLosesCache, hidesCache, obeysTinyCaps } = options
  const exchanges: Exchange[] = []
  const caches = new Map<string, PrefixCache>()
  const summarySteps: number[] = []
  const stepTimes: number[] = []
  let firstSummaryAt: number | undefined

  const answerFor = (request: SeenRequest): Answer => {
    if (request.tokens > contextWindow) return overflowError(contextWindow, request.tokens)
    if (request.kind === 'other') return { text: 'Reading notes' }
    const answer =
      request.kind === 'main' ? (answerMain?.(request) ?? workOnTask(request.prompt)) : answerCompaction(request)
    const cap = outputCap(request.body)
    return cap < TINY_CAP && !obeysTinyCaps ? answer : cutAt(cap, answer)
  }

  const exchangeFor = (body: WireRequest, raw: object): Exchange => {
    const prompt = JSON.stringify(body.messages)
    const hasTools = Boolean(body.tools?.length)
    const forbidsCalls = body.tool_choice === 'none'
    const parts = rendered(body, !(noneLosesCache && forbidsCalls))
    const cacheKey = JSON.stringify([body.model, body.thinking, body.reasoning_effort])
    const cache = caches.get(cacheKey) ?? new PrefixCache()
    caches.set(cacheKey, cache)
    const tokens = tokensIn(parts.reduce((total, part) => total + part.length, 0))
    const cached = hidesCache ? 0 : Math.floor(cache.lookUp(parts) / CHARS_PER_TOKEN)
    const request: SeenRequest = {
      kind: prompt.includes(COMPACTION_MARKER) ? 'compaction' : hasTools ? 'main' : 'other',
      body,
      prompt,
      tokens,
      uncachedTokens: tokens - cached,
      hasTools,
      hasToolMessages: body.messages.some((message) => message.role === 'tool' || message.tool_calls),
      forbidsCalls,
      callable: hasTools && !forbidsCalls,
      step: stepTimes.length,
      stepTimes: [...stepTimes],
      earlierSummarySteps: [...summarySteps],
      summarySeconds: (Date.now() - (firstSummaryAt ?? Date.now())) / 1000,
    }
    if (request.kind === 'main') stepTimes.push(Date.now())
    if (request.kind === 'compaction') summarySteps.push(request.step)
    if (request.kind === 'compaction') firstSummaryAt ??= Date.now()

    const answer = answerFor(request)
    if (!answer.error && !answer.stall && !answer.overloaded) cache.store(parts)
    const input = answer.reports?.inputTokens ?? tokens
    const usage = {
      prompt_tokens: input,
      completion_tokens: answer.reports?.outputTokens ?? outputTokens(answer),
      prompt_tokens_details: { cached_tokens: answer.reports?.cachedTokens ?? Math.min(input, cached) },
    }
    return { ...request, raw, answer, usage, beside: exchanges.filter(({ isClosed }) => !isClosed) }
  }

  const server = await serveOnLoopback((body, response, { url = '' }) => {
    const isMessages = url.includes('/messages')
    if (!isMessages && !url.includes('/chat/completions')) return void response.writeHead(404).end()
    const raw = JSON.parse(body.toString()) as object
    const exchange = exchangeFor(isMessages ? fromMessages(raw as MessagesRequest) : (raw as WireRequest), raw)
    exchanges.push(exchange)
    const send = isMessages ? sendMessagesAnswer : sendAnswer
    const { answer } = exchange
    const reply = (): void => {
      if (!answer.stall) send(response, answer, exchange.usage)
      if (answer.drop) response.socket?.end()
      if (response.writableEnded) exchange.isClosed = true
    }
    response.on('close', () => (exchange.isClosed = true))
    if (answer.after === undefined) reply()
    else void answer.after.then(reply)
  })
  return { ...server, baseURL: `${server.origin}/v1`, exchanges }
}
