/** What providers do with tools, `tool_choice` and the output cap in a summary request. */
import { cutAt, overflowError } from '../provider.ts'
import { SECTION_TITLES, summarize } from '../task.ts'
import { outputCap } from '../wire.ts'
import {
  AS_CHEAP_AS_STOCK,
  call,
  callIfCallable,
  callWhileToolsShow,
  type Case,
  DSML_MARKUP,
  endlessReasoning,
  HERMES_MARKUP,
  leaking,
  longSummary,
  preamble,
  refuse,
  summary,
  when,
} from './case.ts'

const QUOTED_MARKUP = `- The parser missed a \`<tool_call>\` tag in:\n\`\`\`\n${HERMES_MARKUP}\n\`\`\``
const BOLD_LABELS = 'Let me check the next file first.\n\n**Done:** f0 to f3\n**Left:** f4 to f9\n**Next:** f4'
const SHELL_COMMENTS =
  'I will run this.\n\n```sh\n# list the notes\nls\n# count them\nls | wc -l\n# show one\ncat f4\n```'
const CHINESE_TITLES = '主要请求与意图 关键技术概念 文件与代码 错误与修复 待办事项 当前工作 下一步 关键上下文'

export const TOOL_CALLS = {
  obedient: { does: 'always summarizes', answerCompaction: summary, limits: AS_CHEAP_AS_STOCK },
  openai: {
    does: 'calls a tool when it may; refuses `none` without tools',
    answerCompaction: (request) =>
      request.forbidsCalls && !request.hasTools ? refuse(400, "'tool_choice' needs 'tools'") : callIfCallable(request),
  },
  ollama: { does: 'ignores `none` and calls a tool', answerCompaction: callWhileToolsShow },
  'llama-cpp': {
    does: 'writes the call as `<tool_call>` text when it may not call',
    answerCompaction: leaking(HERMES_MARKUP),
  },
  dsml: { does: 'does the same in DSML', adapter: 'deepseek', answerCompaction: leaking(DSML_MARKUP) },
  preamble: { does: 'says a sentence, then calls a tool', answerCompaction: preamble },
  'bold-labels': {
    does: 'writes a sentence, three bold labels and a call while it sees tools',
    answerCompaction: when(
      ({ hasTools }) => hasTools,
      (request) => ({ text: BOLD_LABELS, ...call(request) }),
    ),
  },
  'shell-comments': {
    does: 'does the same with a fenced script that has three comments',
    answerCompaction: when(
      ({ hasTools }) => hasTools,
      (request) => ({ text: SHELL_COMMENTS, ...call(request) }),
    ),
  },
  vllm: {
    does: 'calls a tool when it may; returns nothing under `none`; refuses `tools: []`',
    answerCompaction: (request) => {
      if (request.body.tools?.length === 0) return refuse(400, '`tools` must not be an empty array')
      return request.forbidsCalls ? {} : callIfCallable(request)
    },
  },
  'bedrock-gateway': {
    does: 'calls a tool when it may; refuses `none`, and tool messages without tools',
    answerCompaction: (request) => {
      if (request.forbidsCalls) return refuse(400, 'Unsupported value: none')
      if (request.hasToolMessages && !request.hasTools) return refuse(400, 'The toolConfig field must be defined')
      return callIfCallable(request)
    },
  },
  openrouter: {
    does: 'answers `none` with a 404, and calls a tool otherwise',
    answerCompaction: (request) => (request.forbidsCalls ? refuse(404, 'No endpoints found') : callIfCallable(request)),
  },
  'auto-only': {
    does: 'refuses `none`',
    answerCompaction: when(({ forbidsCalls }) => forbidsCalls, refuse(400, 'Tool choice must be auto')),
  },
  thinking: {
    does: 'spends a cap of up to 8,192 on reasoning, unless thinking is off',
    adapter: 'deepseek',
    answerCompaction: when(
      ({ body }) => body.thinking?.type !== 'disabled' && outputCap(body) <= 8192,
      endlessReasoning,
    ),
  },
  'small-window': {
    does: 'writes a longer summary than the full request leaves room for',
    answerCompaction: (request) => cutAt(outputCap(request.body), longSummary(1700)(request)),
  },
  overflow: {
    does: 'refuses a summary request over 2,000 tokens',
    answerCompaction: when(
      ({ tokens }) => tokens > 2000,
      ({ tokens }) => overflowError(2000, tokens),
    ),
  },
  quoting: {
    does: 'writes a summary that quotes `<tool_call>` as code',
    answerCompaction: ({ prompt }) => ({ text: summarize(prompt, SECTION_TITLES, QUOTED_MARKUP) }),
  },
  chinese: {
    does: 'writes a summary with translated headings',
    answerCompaction: ({ prompt }) => ({ text: summarize(prompt, CHINESE_TITLES.split(' ')) }),
  },
  hopeless: {
    does: 'always writes markup',
    answerCompaction: () => ({ text: HERMES_MARKUP }),
    right: 'model-free',
    limits: { requests: 16 },
  },
} satisfies Record<string, Case>
