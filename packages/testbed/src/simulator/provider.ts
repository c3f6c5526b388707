/** A simulated model provider on loopback, with a context window and a prefix cache. It counts 4 characters a token. */
import { fromMessages, type MessagesRequest, sendMessagesAnswer } from './messages-wire.ts'
import { serveOnLoopback } from './server.ts'
import { workOnTask } from './task.ts'
import { type Answer, outputCap, sendAnswer, type WireRequest, type WireUsage } from './wire.ts'

/** A request, with the facts that providers' behaviour turns on. */
export interface SeenRequest {
  /** In the chat-completions form, whichever protocol carried it. */
  body: WireRequest
  /** The messages as text. */
  prompt: string
  tokens: number
  hasTools: boolean
  hasToolMessages: boolean
  forbidsCalls: boolean
  /** Tools are present and `tool_choice` is not `none`. */
  callable: boolean
}

export interface Exchange extends SeenRequest {
  /** `other` is a call without tools, such as the session title's. */
  kind: 'main' | 'compaction' | 'other'
  /** The body as it was sent. */
  raw: object
  answer: Answer
  usage: WireUsage
}

export interface ProviderOptions {
  answerCompaction: (request: SeenRequest) => Answer
  contextWindow?: number
  /** As on DeepSeek's API, `none` takes the schemas out of the prompt and so misses the cache. */
  noneLosesCache?: boolean
}

export interface SimulatedProvider extends Disposable {
  baseURL: string
  exchanges: Exchange[]
}

/** Words from dsh's instruction, by which a provider can tell a summary request. */
export const COMPACTION_MARKER = 'acting as a compaction engine'

const tokensIn = (characters: number): number => Math.ceil(characters / 4)

export function overflowError(limit: number, tokens: number): Answer {
  const message = `This model's maximum context length is ${limit} tokens. Your request has ${tokens} tokens.`
  return { error: { status: 400, message } }
}

function sharedPrefixLength(a: string, b: string): number {
  let length = 0
  while (length < a.length && a[length] === b[length]) length++
  return length
}

function inspect(body: WireRequest): SeenRequest {
  const prompt = JSON.stringify(body.messages)
  const hasTools = Boolean(body.tools?.length)
  const forbidsCalls = body.tool_choice === 'none'
  return {
    body,
    prompt,
    tokens: tokensIn(prompt.length + (hasTools ? JSON.stringify(body.tools).length : 0)),
    hasTools,
    hasToolMessages: body.messages.some((message) => message.role === 'tool' || message.tool_calls),
    forbidsCalls,
    callable: hasTools && !forbidsCalls,
  }
}

export async function startProvider(options: ProviderOptions): Promise<SimulatedProvider> {
  const { answerCompaction, contextWindow = 16_384, noneLosesCache = false } = options
  const exchanges: Exchange[] = []
  const cachedPrompts: string[] = []

  const answerFor = (kind: Exchange['kind'], request: SeenRequest): Answer => {
    if (request.tokens > contextWindow) return overflowError(contextWindow, request.tokens)
    if (kind === 'compaction') return answerCompaction(request)
    return kind === 'main' ? workOnTask(request.prompt) : { text: 'Reading notes' }
  }

  const usageFor = ({ body, prompt, tokens, forbidsCalls }: SeenRequest, answer: Answer): WireUsage => {
    const rendered = JSON.stringify(noneLosesCache && forbidsCalls ? [] : (body.tools ?? [])) + prompt
    const cached = Math.max(0, ...cachedPrompts.map((earlier) => sharedPrefixLength(rendered, earlier)))
    if (!answer.error) cachedPrompts.push(rendered)
    return {
      prompt_tokens: tokens,
      completion_tokens: answer.truncated ? outputCap(body) : tokensIn(JSON.stringify(answer).length),
      prompt_tokens_details: { cached_tokens: Math.min(tokens, Math.floor(cached / 4)) },
    }
  }

  const server = await serveOnLoopback((body, response, { url }) => {
    if (!/\/(?:messages|chat\/completions)\b/.test(url ?? '')) return void response.writeHead(404).end()
    const isMessages = url?.includes('/messages')
    const raw = JSON.parse(body.toString()) as object
    const request = inspect(isMessages ? fromMessages(raw as MessagesRequest) : (raw as WireRequest))
    const isCompaction = request.prompt.includes(COMPACTION_MARKER)
    const kind = isCompaction ? 'compaction' : request.hasTools ? 'main' : 'other'
    const answer = answerFor(kind, request)
    const usage = usageFor(request, answer)
    exchanges.push({ ...request, kind, raw, answer, usage })
    const send = isMessages ? sendMessagesAnswer : sendAnswer
    send(response, answer, usage)
  })
  return { ...server, baseURL: `${server.origin}/v1`, exchanges }
}
