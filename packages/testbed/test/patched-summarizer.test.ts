/** The patched summarizer of each release with no shim, on dsh's real LLM service and a scripted adapter. */
import { realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { beforeAll, describe, expect, test } from 'vitest'
import { PATCHED_RELEASES, projectDirFor } from '../src/dsh/hosts.ts'

const SUMMARY = '## Request\n- Rename billing.\n\n## Files\n- a.ts\n\n## Next Step\n- Move the files.'
const PROSE = 'The user wants the billing module renamed, and a.ts is done.'
const TOOLS = [{ name: 'read', description: 'Read a file', parameters: {} }]
const MARKUP = [
  '<tool_call>\n{"name": "read", "arguments": {"file_path": "a.txt"}}\n</tool_call>',
  '<function=read>\n<parameter=file_path>a.txt',
  '<｜tool▁calls▁begin｜>read',
  '<｜｜DSML｜｜ calls>',
  '<|tool_calls_section_begin|>',
  '<minimax:tool_call>',
  '<|python_tag|>read.call(file_path="a.txt")',
  '{"name": "read", "parameters": {"file_path": "a.txt"}}',
  '[TOOL_CALLS]read[ARGS]{}',
  '<|channel|>commentary to=functions.read <|message|>{}',
  '<ns:invoke name="read">',
  '[TOOL_REQUEST]\n{"name": "read"}',
  `<tool_call>write<arg_value>\n${SUMMARY}`,
]
const GOOD = { text: SUMMARY }
const CALL = { text: 'Let me check:\n- a\n- b\n- c', call: true }
const failing = (code, message = code) => ({ failure: { code, message } })

function chunksOf({ text, reasoning, call, failure, finish = call ? 'tool-calls' : 'stop', cached = 900 }) {
  if (failure) return [{ type: 'finish', reason: { kind: 'error', failure } }]
  return [
    reasoning && { type: 'reasoning-delta', index: 0, text: reasoning },
    text && { type: 'text-delta', index: 1, text },
    call && { type: 'tool-call-delta', index: 2, id: 'id', name: 'read', argumentsDelta: '{}' },
    { type: 'usage', usage: { inputTokens: 1000 - cached, cacheReadTokens: cached, outputTokens: 50 } },
    { type: 'finish', reason: { kind: finish } },
  ].filter(Boolean)
}

/** Each release's way of reading a session whose last reply reported `cacheReadTokens`. */
function sessionWith(cacheReadTokens, rememberedTools) {
  const event = { type: 'assistant/message', data: { usage: { cacheReadTokens } } }
  const toolHistory = () => ({ tools: rememberedTools, updates: [] })
  return { events: [event], surface: { nodes: [0] }, eventAt: () => event, requestHeader: () => undefined, toolHistory }
}

describe.each(PATCHED_RELEASES)('dsh %s', (release) => {
  let modules
  let routes = 0
  beforeAll(async () => {
    const require = createRequire(join(realpathSync(await projectDirFor(release, 'patched')), 'package.json'))
    const load = (name) => import(pathToFileURL(require.resolve(`@deepseek-ai/${name}`)).href)
    modules = await Promise.all(['cordis', 'dsh-llm', 'dsh-compaction-basic'].map(load))
  })

  /** A route that the summarizer has not met. The result compacts once, and reports what was sent and came of it. */
  async function newRoute({ model = 'stub', supported = true, hits = 900, tools = TOOLS, listener } = {}) {
    const [{ Context }, llm, { default: Engine }] = modules
    const ctx = new Context()
    await ctx.plugin(llm.default)
    let script, sent
    class Scripted extends llm.LlmAdapter {
      supportsToolChoice = () => supported
      async *stream(request) {
        sent.push(request.toolChoice ?? 'plain')
        yield* chunksOf(script.shift())
      }
    }
    ctx.llm.registerAdapter(['local'], new Scripted())
    const cancel = new AbortController()
    if (listener) ctx.on('llm/stream', (options, next) => (listener(options, cancel), next()))
    const config = { summarizationProvider: 'local', summarizationModel: `${model}-${routes++}`, maxTokens: 1000 }
    const agent = { options: {}, session: sessionWith(hits, tools) }

    return async (...replies) => {
      ;[script, sent] = [replies, []]
      const result = Engine.prototype.summarize.call({ ctx, config }, { tools, messages: [] }, agent, cancel.signal)
      const outcome = await result.then(({ summary }) => summary[0].text).catch(({ code }) => code)
      return [...sent, outcome]
    }
  }

  test.each([
    { text: `${SUMMARY}\n- The UI renders <ToolCall>{children}</ToolCall>` },
    { text: `${SUMMARY}\n- 解析器需要去掉</think>标签之前的内容` },
    { text: `${SUMMARY}\n\`\`\`\n${MARKUP[0]}\n\`\`\`` },
    { text: `${SUMMARY}\n${MARKUP[0]}` },
    { text: SUMMARY, call: true },
  ])('commits a checkpoint as stock does, whatever it holds or is followed by: %#', async (reply) => {
    expect(await (await newRoute())(reply)).toEqual(['none', reply.text])
  })

  test.each([PROSE, `${PROSE} Strip <tool_call> tags next.`, '- Rename billing\n- Watch for [TOOL_CALLS]'])(
    'commits a summary without sections, at the cost of one request on the route: %j',
    async (text) => {
      const compact = await newRoute()
      expect(await compact({ text }, { text })).toEqual(['none', 'plain', text])
      expect(await compact({ text })).toEqual(['plain', text])
    },
  )

  test.each(MARKUP.flatMap((markup) => [markup, `Saving. ${markup}`]))('commits no markup: %#', async (text) => {
    expect(await (await newRoute())({ text }, { text })).toEqual(['none', 'plain', 'SUMMARY_TOOL_MARKUP'])
  })

  test.each([{ reasoning: 'Hmm.' }, { text: `<think>\n${SUMMARY}` }])(
    'commits no bare reasoning: %#',
    async (reply) => {
      expect(await (await newRoute())(reply, reply)).toEqual(['none', 'plain', 'SUMMARY_REASONING_ONLY'])
    },
  )

  test('refuses a call, and does not ask again where none is ignored or cannot be sent', async () => {
    expect(await (await newRoute())(CALL)).toEqual(['none', 'SUMMARY_TOOL_CALL'])
    expect(await (await newRoute({ supported: false }))(CALL)).toEqual(['plain', 'SUMMARY_TOOL_CALL'])
  })

  test("sends dsh's own request when there are no tools", async () => {
    expect(await (await newRoute({ tools: [] }))({ text: PROSE })).toEqual(['plain', PROSE])
  })

  test.each([
    failing('INVALID_REQUEST'),
    failing('HTTP_404'),
    failing('AUTH', 'tool_choice is not allowed on this plan'),
    failing('EMPTY_RESPONSE'),
    { text: '<<run read a.txt>>' },
    { text: `<think>\n${SUMMARY}</think>Let me check the file.` },
    { text: SUMMARY, finish: 'max-tokens' },
  ])('asks again without none after what none may have caused: %j', async (first) => {
    expect(await (await newRoute())(first, GOOD)).toEqual(['none', 'plain', SUMMARY])
  })

  test('an outage costs one request more than on stock, and none still follows a call', async () => {
    const compact = await newRoute()
    expect(await compact(failing('SERVER'), failing('SERVER'))).toEqual(['none', 'plain', 'SERVER'])
    expect(await compact(failing('SERVER'))).toEqual(['plain', 'SERVER'])
    expect(await compact(CALL, GOOD)).toEqual(['plain', 'none', SUMMARY])
  })

  test.each(['AUTH', 'ACCOUNT_QUOTA', 'RATE_LIMIT', 'CONTEXT_WINDOW_EXCEEDED', 'IMAGE_OFFLOAD_REQUIRED'])(
    '%s reaches dsh at once, and changes nothing',
    async (code) => {
      const compact = await newRoute()
      expect(await compact(failing(code))).toEqual(['none', code])
      expect(await compact(GOOD)).toEqual(['none', SUMMARY])
    },
  )

  test.each(['deepseek-v4', 'claude'])('keeps a warm cache on %s, and sends none only after a call', async (model) => {
    const compact = await newRoute({ model })
    expect(await compact(GOOD)).toEqual(['plain', SUMMARY])
    expect(await compact(CALL, GOOD)).toEqual(['plain', 'none', SUMMARY])
    expect(await compact(CALL, { text: '<<run read a.txt>>' })).toEqual(['plain', 'none', 'SUMMARY_TOOL_CALL'])
    expect(await (await newRoute({ model, hits: 0 }))(GOOD)).toEqual(['none', SUMMARY])
  })

  test.each([
    [900, 'plain'],
    [0, 'none'],
  ])('after none misses the cache in a session with %i hits, starts %s', async (hits, form) => {
    const compact = await newRoute({ hits })
    expect(await compact({ ...GOOD, cached: 0 })).toEqual(['none', SUMMARY])
    expect(await compact(GOOD)).toEqual([form, SUMMARY])
  })

  test.each(['stub', 'deepseek'])(
    'leaves retries and judging to a listener that deletes the field: %s',
    async (model) => {
      const compact = await newRoute({ model, listener: (options) => delete options.toolChoice })
      expect(await compact(failing('SERVER'))).toEqual(['plain', 'SERVER'])
      expect(await compact({ text: MARKUP[0] })).toEqual(['plain', MARKUP[0]])
    },
  )

  test('does not ask again after cancellation', async () => {
    const compact = await newRoute({ listener: (_, cancel) => cancel.abort() })
    expect(await compact(failing('SERVER'))).toEqual(['none', 'SERVER'])
  })
})
