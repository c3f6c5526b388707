/** One session of real dsh on a fresh llama-server, up to the request after its first compaction. */
import { writeFileSync } from 'node:fs'
import type { ServerResponse } from 'node:http'
import { join } from 'node:path'
import { splitCheckpoint } from 'dsh-tool-choice'
import { CURRENT_RELEASE, hostFor } from '../../dsh/hosts.ts'
import { Sandbox } from '../../dsh/sandbox.ts'
import { compactionsIn, readLogEvents, sessionLogFiles } from '../../dsh/session-log.ts'
import { COMPACTION_MARKER } from '../../simulator/provider.ts'
import { serveOnLoopback } from '../../simulator/server.ts'
import { sendAnswer, type WireRequest } from '../../simulator/wire.ts'
import { type LlamaServer, startLlamaServer } from './llama-server.ts'
import { type ConstructedModel, FILE_READ, SUMMARY } from './model.ts'
import { slices } from './reading.ts'
import type { Outcome, Variant } from './variants.ts'

export interface Measurement {
  /** The whole prompt of the last request before the compaction. */
  conversationTokens: number
  instructionTokens: number
  /** Tokens prefilled by each request of the compaction. */
  attempts: number[]
  nextRequest: number
  outcome: Outcome
}

export interface Rig extends Pick<ConstructedModel, 'preferSummary'> {
  modelPath: string
  contextWindow: number
}

/** The share of the window at which dsh compacts. */
const THRESHOLD = 0.8
/** This share of the threshold leaves room for more than one step of the agent. */
const NEAR = 0.88
const WITH_EFFORT = { reasoningEffort: 'high', modelSettings: { reasoningEfforts: { off: null, high: 'high' } } }
const TIMEOUT_MS = 30 * 60_000
const NO_USAGE = { prompt_tokens: 0, completion_tokens: 0, prompt_tokens_details: { cached_tokens: 0 } }

function instructionIn({ messages }: WireRequest): string | undefined {
  const texts = messages.flatMap(({ content }) =>
    Array.isArray(content) ? (content as { text?: string }[]).map(({ text }) => text) : content,
  )
  return texts.find((text): text is string => typeof text === 'string' && text.includes(COMPACTION_MARKER))
}

function timingsIn(stream: string): { prompt_n: number; cache_n: number } {
  const timings = /"timings":(\{.*?\})/.exec(stream)?.[1]
  if (timings === undefined) throw new Error(`llama-server reported no timings:\n${stream}`)
  return JSON.parse(timings) as { prompt_n: number; cache_n: number }
}

/**
 * Near dsh's threshold, reports a prompt that has reached it. Otherwise pruning alone may bring the history back under the
 * threshold, and a main request pays for the broken prefix in place of the compaction.
 */
function withPressure(stream: string, promptTokens: number, contextWindow: number): string {
  const threshold = Math.floor(contextWindow * THRESHOLD)
  if (promptTokens < threshold * NEAR) return stream
  return stream.replace(/"prompt_tokens":\d+/, `"prompt_tokens":${threshold}`)
}

async function countTokens(llama: LlamaServer, content: string): Promise<number> {
  return (JSON.parse(await llama.request('/tokenize', { content })) as { tokens: number[] }).tokens.length
}

function outcomeIn(home: string): Outcome {
  const summary = compactionsIn(sessionLogFiles(home).flatMap(readLogEvents))[0]?.summary
  return summary === undefined ? 'none' : splitCheckpoint(summary).summary.trim() === SUMMARY ? 'summary' : 'junk'
}

export async function measure(variant: Variant, rig: Rig): Promise<Measurement> {
  const { modelPath, contextWindow, preferSummary } = rig
  const { condition, setup } = variant
  const host = await hostFor(CURRENT_RELEASE, setup.install)
  await using llama = await startLlamaServer(modelPath, contextWindow)
  const reading = slices(condition === 'just pruned')
  const attempts: number[] = []
  let conversationTokens = 0
  let instructionTokens = 0
  let nextRequest: number | undefined
  let failure: unknown

  const relay = async (body: WireRequest, response: ServerResponse): Promise<void> => {
    const instruction = instructionIn(body)
    // The title request would evict the one slot's cache, and the model itself never ends a turn.
    if ((instruction === undefined && !body.tools?.length) || nextRequest !== undefined || failure !== undefined) {
      return sendAnswer(response, { text: 'Done' }, NO_USAGE)
    }
    const showsTools = Boolean(body.tools?.length) || body.messages.some(({ role }) => role === 'tool')
    const summarizes = instruction !== undefined && (condition !== 'model calls' || !showsTools)
    const forwarded = {
      ...body,
      logit_bias: { ...body.logit_bias, ...(summarizes && preferSummary) },
      // llama-server shows a template only these arguments.
      chat_template_kwargs: { effort: body.reasoning_effort },
    }
    let stream = await llama.request('/v1/chat/completions', forwarded)
    const { prompt_n: prefilled, cache_n: cached } = timingsIn(stream)

    if (instruction !== undefined) {
      attempts.push(prefilled)
      instructionTokens = await countTokens(llama, instruction)
    } else if (attempts.length > 0) {
      nextRequest = prefilled
      return sendAnswer(response, { text: 'Done' }, NO_USAGE)
    } else {
      conversationTokens = prefilled + cached
      writeFileSync(join(sandbox.cwd, FILE_READ), reading.next().value)
      if (condition === 'just pruned') stream = withPressure(stream, conversationTokens, contextWindow)
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(stream)
  }

  using proxy = await serveOnLoopback((body, response) => {
    relay(JSON.parse(body.toString()) as WireRequest, response).catch((error: unknown) => {
      failure = error
      sendAnswer(response, { text: 'Done' }, NO_USAGE)
    })
  })
  using sandbox = new Sandbox({
    release: CURRENT_RELEASE,
    baseURL: `${proxy.origin}/v1`,
    contextWindow,
    plugins: setup.plugins,
    ...(condition === 'effort first' && WITH_EFFORT),
  })
  const { stdout, stderr } = await sandbox.dsh(host, ['--profile', 'headless', `Follow ${FILE_READ}.`], TIMEOUT_MS)
  if (failure !== undefined) throw failure
  if (nextRequest === undefined) throw new Error(`dsh made no request after a compaction:\n${stdout}${stderr}`)
  return { conversationTokens, instructionTokens, attempts, nextRequest, outcome: outcomeIn(sandbox.home) }
}
