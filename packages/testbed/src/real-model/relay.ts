/** A provider on loopback that scripts the task's steps and passes each summary request on to a real model. */
import http, { type IncomingMessage, type ServerResponse } from 'node:http'
import https from 'node:https'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { COMPACTION_MARKER } from '../simulator/provider.ts'
import { serveOnLoopback } from '../simulator/server.ts'
import { type Answer, outputCap, sendAnswer, sendError, type WireRequest } from '../simulator/wire.ts'
import { scriptedStep } from './task.ts'

/** A server that speaks OpenAI's chat completions. */
export interface ModelServer {
  baseURL: string
  model: string
  apiKey?: string
}

export interface ModelReply {
  hadTools: boolean
  text: string
  /** The server's `finish_reason`. There is none if the request failed, or dsh hung up first. */
  end?: string
  /** Then `text` is the error. */
  failed?: boolean
}

export interface Relay extends Disposable {
  baseURL: string
  replies: ModelReply[]
  /** The messages of each main request, as JSON. */
  mainPrompts: string[]
}

interface StreamEvent {
  choices?: { delta?: { content?: string }; finish_reason?: string }[]
}

/** With a lower cap no model finishes a step. pi-ai lowers the cap as the window fills. */
const MIN_STEP_TOKENS = 50

/** Not `fetch`, which gives up on a prefill of over five minutes. */
function post({ baseURL, model, apiKey }: ModelServer, body: object, signal?: AbortSignal): Promise<IncomingMessage> {
  const url = new URL(`${baseURL.replace(/\/+$/, '')}/chat/completions`)
  const headers = { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) }
  return new Promise((resolve, reject) => {
    const request = (url.protocol === 'https:' ? https : http).request(
      url,
      { method: 'POST', headers, signal },
      resolve,
    )
    request.on('error', reject).end(JSON.stringify({ ...body, model }))
  })
}

/** Rejects with the reason unless the model answers. Else a wrong address would only show the last resort at work. */
export async function checkServer(server: ModelServer): Promise<void> {
  try {
    const response = await post(server, { messages: [{ role: 'user', content: 'Hello' }], max_tokens: 16 })
    const body = await text(response)
    if (response.statusCode !== 200 || !body.includes('"choices"'))
      throw new Error(`HTTP ${response.statusCode} ${body.trim().slice(0, 200)}`)
  } catch (error) {
    const advice = 'Check that the server runs, that the base URL ends in its /v1, and the name of the model.'
    throw new Error(`${server.model} at ${server.baseURL} does not answer: ${(error as Error).message}\n${advice}`, {
      cause: error,
    })
  }
}

async function passOn(server: ModelServer, body: object, response: ServerResponse, reply: ModelReply): Promise<void> {
  const hangUp = new AbortController()
  response.on('close', () => hangUp.abort())
  try {
    const upstream = await post(server, body, hangUp.signal)
    if (upstream.statusCode !== 200) {
      const error = await text(upstream)
      Object.assign(reply, { failed: true, text: `HTTP ${upstream.statusCode} ${error}` })
      return void response.writeHead(upstream.statusCode ?? 502).end(error)
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for await (const line of createInterface(upstream)) {
      const [choice] = /^data: ?\{/.test(line) ? ((JSON.parse(line.slice(5)) as StreamEvent).choices ?? []) : []
      reply.text += choice?.delta?.content ?? ''
      reply.end ??= choice?.finish_reason ?? undefined
      response.write(`${line}\n`)
    }
    response.end()
  } catch (error) {
    if (hangUp.signal.aborted) return
    Object.assign(reply, { failed: true, text: (error as Error).message })
    if (response.headersSent) response.destroy()
    else sendError(response, { status: 502, message: reply.text })
  }
}

export async function startRelay(server: ModelServer, seed: number): Promise<Relay> {
  const replies: ModelReply[] = []
  const mainPrompts: string[] = []

  const answerMain = (request: WireRequest, prompt: string): Answer => {
    if (!request.tools?.length) return { text: 'Wrong totals' }
    if (outputCap(request) < MIN_STEP_TOKENS) return { text: 'I', truncated: true }
    return scriptedStep(mainPrompts.push(prompt) - 1)
  }

  const relay = await serveOnLoopback((body, response, { url }) => {
    if (url !== '/v1/chat/completions') return void response.writeHead(404).end()
    const request = JSON.parse(body.toString()) as WireRequest
    const prompt = JSON.stringify(request.messages)
    if (prompt.includes(COMPACTION_MARKER)) {
      const reply: ModelReply = { hadTools: Boolean(request.tools?.length), text: '' }
      // Ollama reads only the older name of the cap. Each request of a run gets a seed of its own.
      const sampling = {
        max_completion_tokens: undefined,
        max_tokens: outputCap(request),
        seed: 1000 * seed + replies.push(reply),
      }
      return void passOn(server, { ...request, ...sampling }, response, reply)
    }
    const tokens = Math.ceil(JSON.stringify([request.tools, request.messages]).length / 4)
    const usage = { prompt_tokens: tokens, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 0 } }
    sendAnswer(response, answerMain(request, prompt), usage)
  })
  return { ...relay, baseURL: `${relay.origin}/v1`, replies, mainPrompts }
}
