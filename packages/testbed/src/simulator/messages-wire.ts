/** The Anthropic Messages wire format, which the DeepSeek adapter of dsh 0.2.1 speaks. */
import type { ServerResponse } from 'node:http'
import {
  type Answer,
  callsIn,
  finishReason,
  newCallId,
  streamError,
  pieces,
  sendError,
  type WireMessage,
  type WireRequest,
  type WireUsage,
} from './wire.ts'

interface Block {
  type: string
  text?: string
  id?: string
  name?: string
  input?: unknown
  tool_use_id?: string
  content?: Block[] | string
}

export interface MessagesRequest extends Pick<WireRequest, 'model' | 'max_tokens' | 'thinking'> {
  system?: Block[] | string
  messages: { role: string; content: Block[] | string }[]
  tools?: { name: string; description: string; input_schema: unknown }[]
  tool_choice?: { type: string }
  output_config?: { effort: string }
}

const STOP_REASONS = { content_filter: 'refusal', length: 'max_tokens', tool_calls: 'tool_use', stop: 'end_turn' }

const blocksOf = (content: Block[] | string = []): Block[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content
const textOf = (content?: Block[] | string): string =>
  blocksOf(content)
    .map(({ text }) => text ?? '')
    .join('')

function chatMessages({ role, content }: MessagesRequest['messages'][number]): WireMessage[] {
  if (role === 'assistant') {
    const calls = blocksOf(content)
      .filter(({ type }) => type === 'tool_use')
      .map(({ id, name, input }) => ({ id, type: 'function', function: { name, arguments: JSON.stringify(input) } }))
    return [{ role, content: textOf(content), ...(calls.length > 0 && { tool_calls: calls }) }]
  }
  // The adapter merges neighbouring user messages into one, so each block stands for a message.
  return blocksOf(content).map((block) =>
    block.type === 'tool_result'
      ? { role: 'tool', content: textOf(block.content), tool_call_id: block.tool_use_id }
      : { role, content: block.text ?? [block] },
  )
}

/** The same request in the chat-completions form, so that a case is written once. */
export function fromMessages(request: MessagesRequest): WireRequest {
  const { model, max_tokens, thinking, system, messages, tools, tool_choice: choice, output_config: output } = request
  const head = system === undefined ? [] : [{ role: 'system', content: textOf(system) }]
  const functions = tools?.map(({ input_schema: parameters, ...tool }) => ({
    type: 'function',
    function: { ...tool, parameters },
  }))
  return {
    model,
    max_tokens,
    thinking,
    messages: [...head, ...messages.flatMap(chatMessages)],
    ...(functions && { tools: functions }),
    ...(choice && { tool_choice: choice.type }),
    ...(output && { reasoning_effort: output.effort }),
  }
}

export function sendMessagesAnswer(response: ServerResponse, answer: Answer, usage: WireUsage): void {
  if (answer.error) return sendError(response, answer.error)
  const send = (type: string, fields: object = {}): void => {
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`)
  }
  let index = 0
  const sendBlock = (block: object, deltas: object[]): void => {
    if (deltas.length === 0) return
    send('content_block_start', { index, content_block: block })
    for (const delta of deltas) send('content_block_delta', { index, delta })
    send('content_block_stop', { index: index++ })
  }

  const counted = (counts: object): object => ({ usage: answer.omitsUsage ? {} : counts })
  const cached = usage.prompt_tokens_details.cached_tokens
  const input = { input_tokens: usage.prompt_tokens - cached, cache_read_input_tokens: cached }
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  send('message_start', { message: { id: 'reply', role: 'assistant', ...counted({ ...input, output_tokens: 0 }) } })
  const thoughts = pieces(answer.reasoning).map((thinking) => ({ type: 'thinking_delta', thinking }))
  sendBlock({ type: 'thinking', thinking: '' }, thoughts)
  const texts = pieces(answer.text).map((text) => ({ type: 'text_delta', text }))
  sendBlock({ type: 'text', text: '' }, texts)
  for (const call of callsIn(answer)) {
    const delta = { type: 'input_json_delta', partial_json: JSON.stringify(call.arguments) }
    sendBlock({ type: 'tool_use', id: newCallId(), name: call.name, input: {} }, [delta])
  }
  if (answer.hang) return
  if (answer.overloaded) {
    send('error', { error: streamError(answer) })
    return void response.end()
  }
  const reason = STOP_REASONS[finishReason(answer)]
  send('message_delta', { delta: { stop_reason: reason }, ...counted({ output_tokens: usage.completion_tokens }) })
  send('message_stop')
  response.end()
}
