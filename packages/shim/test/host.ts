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
export const formOf = (request) => (request.tools ? (request.toolChoice ?? 'plain') : 'gate')

/** `answer` returns what `chunksOf` takes, or a stream of its own. */
export async function startHost(answer, { config, supported = true, efforts } = {}) {
  const requests = []
  const lines = []
  const stderr = vi.spyOn(process.stderr, 'write').mockImplementation((line) => lines.push(line) > 0)
  onTestFinished(() => stderr.mockRestore())

  class ScriptedAdapter extends LlmAdapter {
    supportsToolChoice = () => supported
    async resolveModel(provider, id) {
      return {
        provider,
        id,
        name: id,
        ...(efforts && { reasoning: { efforts: efforts.map((id) => ({ id, name: id })) } }),
      }
    }
    async *stream(request) {
      requests.push(request)
      const reply = await answer(request)
      yield* Symbol.asyncIterator in reply ? reply : chunksOf(reply)
    }
  }
  const ctx = new Context()
  await ctx.plugin(LlmRuntime)
  ctx.llm.registerAdapter(['local'], new ScriptedAdapter())
  const fiber = await ctx.plugin(shim, config)

  return {
    ctx,
    fiber,
    requests,
    lines,
    /** The forms of the requests since the last call. */
    takeForms: () => requests.splice(0).map(formOf),
    emit: (sessionId, type, data) => ctx.emit('session/event', { id: sessionId }, { type, data }),
    async compact(fields) {
      const assembler = new BlockAssembler()
      for await (const chunk of ctx.llm.stream(compactionRequest(fields))) assembler.push(chunk)
      return {
        blocks: assembler.blocks(),
        usage: assembler.usage,
        finish: assembler.finish,
        failure: assembler.finish.failure,
      }
    },
  }
}
