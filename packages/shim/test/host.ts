/** dsh's real Cordis and LLM service, with a scripted model behind them. */
import { Context } from '@deepseek-ai/cordis'
import LlmRuntime, { BlockAssembler, LlmAdapter } from '@deepseek-ai/dsh-llm'
import { onTestFinished, vi } from 'vitest'
import * as shim from '../src/index.ts'
import { compactionRequest, SUMMARY } from './fixtures.ts'

export const USAGE = { inputTokens: 10, outputTokens: 1000, cacheReadTokens: 5 }

export function chunksOf({ text, reasoning, call, finish = 'stop', failure, usage = USAGE }) {
  if (failure) return [{ type: 'finish', reason: { kind: 'error', failure } }]
  return [
    reasoning && { type: 'reasoning-delta', index: 0, text: reasoning },
    text && { type: 'text-delta', index: 1, text },
    call && { type: 'tool-call-delta', index: 2, id: 'id', name: 'read', argumentsDelta: '{}' },
    { type: 'usage', usage },
    { type: 'finish', reason: { kind: finish } },
  ].filter(Boolean)
}

export const GOOD = { text: SUMMARY }
export const failing = (code, message = code, status = undefined) => ({ failure: { code, message, status } })
/** Gives the answers in turn, then good summaries. */
export const inTurn =
  (...answers) =>
  () =>
    answers.shift() ?? GOOD
export const formOf = (request) => (request.tools ? (request.toolChoice ?? 'cached') : 'gated')

/** `answer` returns what `chunksOf` takes, or a stream of its own. `main` answers the session's main requests. */
export async function startHost(
  answer,
  { config, supported = true, keepsCache = true, efforts, window, cap, main } = {},
) {
  const requests = []
  const mainRequests = []
  const lines = []
  const stderr = vi.spyOn(process.stderr, 'write').mockImplementation((line) => lines.push(line) > 0)
  onTestFinished(() => stderr.mockRestore())

  class ScriptedAdapter extends LlmAdapter {
    supportsToolChoice = () => supported
    toolChoiceKeepsCache = () => keepsCache
    supportsLogitBias = () => supported
    async resolveModel(provider, id) {
      return {
        provider,
        id,
        name: id,
        ...(window && { context: { contextWindow: window } }),
        ...(cap && { defaultMaxTokens: cap }),
        ...(efforts && { reasoning: { efforts: efforts.map((id) => ({ id, name: id })) } }),
      }
    }
    async *stream(request) {
      const isMain = request.purpose !== 'compaction' && request.sessionId === 's' && main
      ;(isMain ? mainRequests : requests).push(request)
      const reply = await (isMain ? main : answer)(request)
      yield* Symbol.asyncIterator in reply ? reply : chunksOf(reply)
    }
  }
  const ctx = new Context()
  await ctx.plugin(LlmRuntime)
  ctx.llm.registerAdapter(['local'], new ScriptedAdapter())
  const events = []
  const session = { id: 's', events, deriveMessages: () => [{}], requestHeader: () => undefined }
  const agent = { session }
  ctx.provide('agents', { get: (id) => (id === session.id ? agent : undefined) })
  ctx.provide('compaction', {})
  const rows = []
  let command
  ctx.provide('commands', {
    register: (registered) => (command = registered),
    find: () => command,
    execute: async (caller) => rows.push((await command.handler({ agent: caller, rawInput: '' })).text),
  })
  const fiber = await ctx.plugin(shim, config)

  return {
    ctx,
    fiber,
    requests,
    mainRequests,
    lines,
    rows,
    /** The forms of the requests since the last call. */
    takeForms: () => requests.splice(0).map(formOf),
    emit: (sessionId, type, data) => ctx.emit('session/event', { id: sessionId }, { type, data }),
    session,
    agent,
    /** Logs a main reply that hit the provider's cache. */
    hitCache(source = { provider: 'local', model: 'stub' }) {
      const data = { usage: { cacheReadTokens: 900 }, message: { role: 'assistant', content: [], source } }
      events.push({ type: 'assistant/message', seq: events.length, data })
    },
    /** Sends a main request, and gives its last chunks as dsh gets them. */
    async ask(fields) {
      const { signal } = new AbortController()
      const request = { ...compactionRequest({ purpose: undefined, sessionId: 's', signal }), ...fields }
      await ctx.waterfall('agent/request', { signal }, async () => ({}))
      const chunks = await Array.fromAsync(ctx.llm.stream(Object.freeze(request)))
      return { finish: chunks.at(-1).reason, usage: chunks.find(({ type }) => type === 'usage')?.usage }
    },
    /** Compacts as dsh does after an overflow. */
    async lastChance(fields) {
      let result
      const error = {
        agent,
        failure: { code: 'CONTEXT_WINDOW_EXCEEDED', message: 'too long' },
        signal: new AbortController().signal,
      }
      await ctx.waterfall('agent/request-error', error, async () => {
        result = await this.compact({ sessionId: 's', ...fields })
        return { kind: 'retry' }
      })
      return result
    },
    async compact(fields) {
      const assembler = new BlockAssembler()
      for await (const chunk of ctx.llm.stream(compactionRequest(fields))) assembler.push(chunk)
      return {
        blocks: assembler.blocks(),
        text: assembler
          .blocks()
          .map((block) => block.text)
          .join(''),
        usage: assembler.usage,
        finish: assembler.finish,
        failure: assembler.finish.failure,
      }
    },
  }
}
