/** The patched summarizer of each release with no shim, on dsh's real LLM service and a scripted adapter. */
import { realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { beforeAll, describe, expect, test } from 'vitest'
import { PATCHED_RELEASES, projectDirFor } from '../src/dsh/hosts.ts'
import { SECTION_TITLES, underTitles } from '../src/simulator/task.ts'

const SUMMARY = underTitles(['- Rename billing.'])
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
  '<tool_call>write<arg_value>\n# Notes\n## One\n## Two</arg_value>',
]
const GOOD = { text: SUMMARY }
const CALL = { text: 'Let me check:\n- a\n- b\n- c', call: true }
const failing = (code) => ({ failure: { code, message: code } })

function chunksOf({ text, call, failure, finish = call ? 'tool-calls' : 'stop' }) {
  if (failure) return [{ type: 'finish', reason: { kind: 'error', failure } }]
  return [
    text && { type: 'text-delta', index: 1, text },
    call && { type: 'tool-call-delta', index: 2, id: 'id', name: 'read', argumentsDelta: '{}' },
    { type: 'usage', usage: { inputTokens: 100, cacheReadTokens: 900, outputTokens: 50 } },
    { type: 'finish', reason: { kind: finish } },
  ].filter(Boolean)
}

describe.each(PATCHED_RELEASES)('dsh %s', (release) => {
  let modules
  beforeAll(async () => {
    const require = createRequire(join(realpathSync(await projectDirFor(release, 'patched')), 'package.json'))
    const load = (name) => import(pathToFileURL(require.resolve(`@deepseek-ai/${name}`)).href)
    modules = await Promise.all(['cordis', 'dsh-llm', 'dsh-compaction-basic'].map(load))
  })

  /** The result compacts once, and reports what was sent and came of it. */
  async function newRoute({ model = 'stub', supported = true, keepsCache = true, tools = TOOLS, listener } = {}) {
    const [{ Context }, llm, { default: Engine }] = modules
    const ctx = new Context()
    await ctx.plugin(llm.default)
    let script, sent
    class Scripted extends llm.LlmAdapter {
      supportsToolChoice = () => supported
      toolChoiceKeepsCache = () => keepsCache
      async *stream(request) {
        sent.push(request.toolChoice ?? 'plain')
        yield* chunksOf(script.shift())
      }
    }
    ctx.llm.registerAdapter(['local'], new Scripted())
    const cancel = new AbortController()
    if (listener) ctx.on('llm/stream', (options, next) => (listener(options, cancel), next()))
    const config = { summarizationProvider: 'local', summarizationModel: model, maxTokens: 1000 }
    const agent = {
      options: {},
      session: { requestHeader: () => undefined, toolHistory: () => ({ tools, updates: [] }) },
    }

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
    { text: SECTION_TITLES.map((title, index) => `**${index + 1}. ${title}:** Billing.`).join('\n'), call: true },
  ])('commits a checkpoint as stock does, whatever it holds or is followed by: %#', async (reply) => {
    expect(await (await newRoute())(reply)).toEqual(['none', reply.text])
  })

  test.each([PROSE, `${PROSE} Strip <tool_call> tags next.`, '## 主要请求\n- Watch for [TOOL_CALLS]'])(
    "commits a summary without the sections once dsh's own request has given it: %j",
    async (text) => {
      expect(await (await newRoute())({ text }, { text })).toEqual(['none', 'plain', text])
      expect(await (await newRoute({ keepsCache: false }))({ text })).toEqual(['plain', text])
    },
  )

  test.each(MARKUP.flatMap((markup) => [markup, `Saving. ${markup}`]))('commits no markup: %#', async (text) => {
    expect(await (await newRoute())({ text }, { text })).toEqual(['none', 'plain', 'SUMMARY_TOOL_MARKUP'])
  })

  test.each([
    ['a sentence', CALL.text],
    ['bold labels', 'Let me check the next file first.\n**Done:** f0 to f3\n**Left:** f4\n**Next Step:** read it'],
    ['shell comments', 'Running this.\n```sh\n# list\nls\n# count\nwc a\n# show\ncat a\n```'],
    ['a list of the titles', `I will write these:\n${SECTION_TITLES.map((title) => `- ${title}`).join('\n')}`],
  ])('commits no call beside %s, on any route', async (_, text) => {
    const reply = { text, call: true }
    expect(await (await newRoute())(reply, reply)).toEqual(['none', 'plain', 'SUMMARY_TOOL_CALL'])
    expect(await (await newRoute({ keepsCache: false }))(reply, { text })).toEqual([
      'plain',
      'none',
      'SUMMARY_NO_SECTIONS',
    ])
    expect(await (await newRoute({ supported: false }))(reply)).toEqual(['plain', 'SUMMARY_TOOL_CALL'])
  })

  test("sends dsh's own request when there are no tools", async () => {
    expect(await (await newRoute({ tools: [] }))({ text: PROSE })).toEqual(['plain', PROSE])
  })

  test.each([
    ...['INVALID_REQUEST', 'HTTP_404', 'AUTH', 'TIMEOUT', 'EMPTY_RESPONSE'].map(failing),
    { text: '<<run read a.txt>>' },
    { text: SUMMARY, finish: 'max-tokens' },
  ])('asks again without none after %j, and remembers nothing of it', async (first) => {
    const compact = await newRoute()
    expect(await compact(first, GOOD)).toEqual(['none', 'plain', SUMMARY])
    expect(await compact(GOOD)).toEqual(['none', SUMMARY])
  })

  test.each(['SERVER', 'CONTEXT_WINDOW_EXCEEDED', 'IMAGE_OFFLOAD_REQUIRED'])(
    '%s reaches dsh as it came',
    async (code) => {
      expect(await (await newRoute())(failing(code), failing(code))).toEqual(['none', 'plain', code])
      expect(await (await newRoute({ keepsCache: false }))(failing(code))).toEqual(['plain', code])
    },
  )

  test("the adapter decides which request goes first, and the model's name does not", async () => {
    expect(await (await newRoute({ model: 'deepseek-r1-distill-qwen' }))(GOOD)).toEqual(['none', SUMMARY])
    const compact = await newRoute({ keepsCache: false })
    expect(await compact(GOOD)).toEqual(['plain', SUMMARY])
    expect(await compact(CALL, GOOD)).toEqual(['plain', 'none', SUMMARY])
  })

  test.each([true, false])(
    'leaves the check and the repeat to a listener that deletes the key: %s',
    async (keepsCache) => {
      const compact = await newRoute({ keepsCache, listener: (options) => delete options.toolChoice })
      expect(await compact(failing('SERVER'))).toEqual(['plain', 'SERVER'])
      expect(await compact({ text: MARKUP[0] })).toEqual(['plain', MARKUP[0]])
    },
  )

  test('does not ask again after cancellation', async () => {
    const compact = await newRoute({ listener: (_, cancel) => cancel.abort() })
    expect(await compact(failing('SERVER'))).toEqual(['none', 'SERVER'])
  })
})
