/** Ways in which providers answer a summary request. `docs/cases.md` describes each. */
import type { Adapter } from '../dsh/sandbox.ts'
import { overflowError, type ProviderOptions, type SeenRequest } from './provider.ts'
import { readNextNote, SECTION_TITLES, summarize } from './task.ts'
import { type Answer, outputCap } from './wire.ts'

export interface ProviderCase extends ProviderOptions {
  adapter?: Adapter
}

const HERMES_MARKUP = '<tool_call>\n{"name": "read", "arguments": {"file_path": "next.txt"}}\n</tool_call>'
const DSML_MARKUP =
  '<｜｜DSML｜｜tool_calls>\n<｜｜DSML｜｜invoke name="read">\n</｜｜DSML｜｜invoke>\n</｜｜DSML｜｜tool_calls>'
const QUOTED_MARKUP = `- The parser missed a \`<tool_call>\` tag in:\n\`\`\`\n${HERMES_MARKUP}\n\`\`\``
const CHINESE_TITLES = '主要请求与意图 关键技术概念 文件与代码 错误与修复 待办事项 当前工作 下一步 关键上下文'.split(
  ' ',
)

const summary = ({ prompt }: SeenRequest): Answer => ({ text: summarize(prompt) })
const call = ({ prompt }: SeenRequest): Answer => readNextNote(prompt)
const callIfCallable = (request: SeenRequest): Answer => (request.callable ? call(request) : summary(request))
const refuse = (status: number, message: string): Answer => ({ error: { status, message } })

function leaking(markup: string): ProviderOptions['answerCompaction'] {
  return (request) =>
    !request.callable && (request.hasTools || request.hasToolMessages) ? { text: markup } : callIfCallable(request)
}

const cases = {
  obedient: { answerCompaction: summary },
  openai: {
    answerCompaction: (request) =>
      request.forbidsCalls && !request.hasTools ? refuse(400, "'tool_choice' needs 'tools'") : callIfCallable(request),
  },
  ollama: {
    answerCompaction: (request) => (request.hasTools ? call(request) : summary(request)),
  },
  'llama-cpp': {
    answerCompaction: leaking(HERMES_MARKUP),
  },
  dsml: {
    adapter: 'deepseek',
    answerCompaction: leaking(DSML_MARKUP),
  },
  preamble: {
    answerCompaction: (request) =>
      request.hasTools ? { text: 'Let me check the file.', ...call(request) } : summary(request),
  },
  vllm: {
    answerCompaction: (request) => {
      if (request.body.tools?.length === 0) return refuse(400, '`tools` must not be an empty array')
      return request.forbidsCalls ? {} : callIfCallable(request)
    },
  },
  'bedrock-gateway': {
    answerCompaction: (request) => {
      if (request.forbidsCalls) return refuse(400, 'Unsupported value: none')
      if (request.hasToolMessages && !request.hasTools) return refuse(400, 'The toolConfig field must be defined')
      return callIfCallable(request)
    },
  },
  openrouter: {
    answerCompaction: (request) => (request.forbidsCalls ? refuse(404, 'No endpoints found') : callIfCallable(request)),
  },
  'auto-only': {
    answerCompaction: (request) => (request.forbidsCalls ? refuse(400, 'Tool choice must be auto') : summary(request)),
  },
  thinking: {
    adapter: 'deepseek',
    answerCompaction: (request) =>
      request.body.thinking?.type === 'disabled' || outputCap(request.body) > 8192
        ? summary(request)
        : { reasoning: 'First I should list what happened so far. '.repeat(20), truncated: true },
  },
  'small-window': {
    answerCompaction: (request) =>
      outputCap(request.body) >= 4000
        ? summary(request)
        : { text: summarize(request.prompt).slice(0, 60), truncated: true },
  },
  overflow: {
    answerCompaction: (request) => (request.tokens > 2000 ? overflowError(2000, request.tokens) : summary(request)),
  },
  quoting: {
    answerCompaction: ({ prompt }) => ({ text: summarize(prompt, SECTION_TITLES, QUOTED_MARKUP) }),
  },
  chinese: {
    answerCompaction: ({ prompt }) => ({ text: summarize(prompt, CHINESE_TITLES) }),
  },
  hopeless: { answerCompaction: () => ({ text: HERMES_MARKUP }) },
} satisfies Record<string, ProviderCase>

export type CaseName = keyof typeof cases
export const CASES: Record<CaseName, ProviderCase> = cases
