/** The OpenAI chat-completions wire format, which pi-ai speaks, and the DeepSeek adapter of 0.1.0-rc.8. */
import type { ServerResponse } from 'node:http'

export interface WireMessage {
  role: string
  content: unknown
  tool_calls?: unknown[]
  tool_call_id?: string
}

export interface WireRequest {
  model: string
  messages: WireMessage[]
  tools?: unknown[]
  tool_choice?: unknown
  max_tokens?: number
  max_completion_tokens?: number
  thinking?: { type: string }
  reasoning_effort?: string
  logit_bias?: Record<string, number>
}

export interface Call {
  name: string
  arguments: unknown
}

/** What a simulated provider sends back: an HTTP error if `error` is set, else a streamed completion. */
export interface Answer {
  error?: { status: number; message: string; retryAfterSeconds?: number }
  /** Ends the stream with an `overloaded_error` event, under status 200. A string is the event's message. */
  overloaded?: boolean | string
  reasoning?: string
  text?: string
  /** One call, or several at once. */
  call?: Call | Call[]
  /** The reply used up its output cap. */
  truncated?: boolean
  /** A content filter ends the reply. */
  filtered?: boolean
  /** Send the content, then keep the stream open until the client leaves. */
  hang?: boolean
  /** With `hang`: close the connection in the middle of the stream. */
  drop?: boolean
  /** Send nothing at all, as during a long prefill. */
  stall?: boolean
  /** Send nothing until this has resolved. */
  after?: Promise<unknown>
  /** Usage to report in place of the true counts. */
  reports?: { inputTokens?: number; outputTokens?: number; cachedTokens?: number }
  omitsUsage?: boolean
}

export interface WireUsage {
  prompt_tokens: number
  completion_tokens: number
  prompt_tokens_details: { cached_tokens: number }
}

export function streamError({ overloaded }: Answer): object {
  return { type: 'overloaded_error', message: typeof overloaded === 'string' ? overloaded : 'Overloaded' }
}

export function outputCap(request: WireRequest): number {
  return request.max_completion_tokens ?? request.max_tokens ?? Infinity
}

export function pieces(text = ''): string[] {
  return text.match(/[^]{1,40}/gu) ?? []
}

export const callsIn = ({ call = [] }: Answer): Call[] => [call].flat()
export const newCallId = (): string => `call_${crypto.randomUUID().slice(0, 8)}`

export function sendError(response: ServerResponse, error: NonNullable<Answer['error']>): void {
  const { status, message, retryAfterSeconds } = error
  if (retryAfterSeconds) response.setHeader('retry-after', retryAfterSeconds)
  response.writeHead(status, { 'content-type': 'application/json' })
  response.end(message === '' ? '' : JSON.stringify({ error: { message } }))
}

export function finishReason({
  filtered,
  truncated,
  call,
}: Answer): 'content_filter' | 'length' | 'tool_calls' | 'stop' {
  if (filtered) return 'content_filter'
  if (truncated) return 'length'
  return call ? 'tool_calls' : 'stop'
}

export function sendAnswer(response: ServerResponse, answer: Answer, usage: WireUsage): void {
  if (answer.error) return sendError(response, answer.error)
  const send = (delta: object, finish: string | null = null): void => {
    const choices = [{ index: 0, delta, finish_reason: finish }]
    response.write(
      `data: ${JSON.stringify({ id: 'reply', choices, ...(finish && !answer.omitsUsage && { usage }) })}\n\n`,
    )
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  send({ role: 'assistant' })
  for (const piece of pieces(answer.reasoning)) send({ reasoning_content: piece })
  for (const piece of pieces(answer.text)) send({ content: piece })
  for (const [index, { name, arguments: input }] of callsIn(answer).entries()) {
    const call = { name, arguments: JSON.stringify(input) }
    send({ tool_calls: [{ index, id: newCallId(), type: 'function', function: call }] })
  }
  if (answer.hang) return
  if (answer.overloaded) return void response.end(`data: ${JSON.stringify({ error: streamError(answer) })}\n\n`)
  send({}, finishReason(answer))
  response.end('data: [DONE]\n\n')
}
