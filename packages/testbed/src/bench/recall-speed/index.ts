/** How long one search takes in a very long session, from the log's events to the answer. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { type LogEvent, recall } from '../../../../shim/src/internal.ts'
import { count } from '../../numbers.ts'
import { REPO_ROOT } from '../../paths.ts'
import { formatTable } from '../../table.ts'
import { cpuClock } from '../clock.ts'
import { AllHidden } from '../recall/hidden.ts'
import { conclude, type Figures, machine } from '../report.ts'
import type { BenchOptions } from '../section.ts'

const STEPS = [300, 3000] as const
const RESULT_CHARS = 5000
const MAX_MS = 200
const SAMPLES = 5

const QUERIES = [
  'getResolvedSignature',
  'Rounding',
  'src/compiler/part-17.ts',
  'node',
  'why did the check of the union type fail',
  'cannot find module error when resolving import paths in the project config',
  '找不到名称',
  '为什么编译的时候找不到这个模块的类型声明文件',
  'ERR_NO_SUCH_CODE_4711',
]

/** Each step reads a slice of the TypeScript compiler, or of its messages in Chinese. */
function sessionOf(steps: number): LogEvent[] {
  const [code, chinese] = ['typescript.js', 'zh-cn/diagnosticMessages.generated.json'].map((file) =>
    readFileSync(join(REPO_ROOT, 'node_modules/typescript/lib', file), 'utf8'),
  ) as [string, string]
  const events = Array.from({ length: steps }, (_, step) => {
    const source = step % 20 === 19 ? chinese : code
    const start = (step * RESULT_CHARS) % (source.length - RESULT_CHARS)
    const id = `call-${step}`
    const call = { type: 'tool-call', id, name: 'read', arguments: `{"file_path":"src/compiler/part-${step}.ts"}` }
    const content = [{ type: 'text', text: source.slice(start, start + RESULT_CHARS) }]
    return [
      { type: 'step/start' },
      { type: 'assistant/message', data: { message: { id: `${id}-reply`, role: 'assistant', content: [call] } } },
      { type: 'tool/result', data: { message: { id: `${id}-result`, role: 'tool', toolCallId: id, content } } },
      { type: 'step/end' },
    ]
  })
  // Through JSON, so that each text is a string of its own, as in a log that was read.
  return events.flat().map((event, seq) => JSON.parse(JSON.stringify({ ...event, seq })) as LogEvent)
}

function medianMs(work: () => unknown): number {
  const times = Array.from({ length: SAMPLES }, () => {
    const start = cpuClock()
    work()
    return cpuClock() - start
  })
  return times.sort((a, b) => a - b)[Math.floor(SAMPLES / 2)] as number
}

function figures(): Figures {
  const sessions = STEPS.map(sessionOf)
  const times = QUERIES.map((query) =>
    sessions.map((events) => medianMs(() => recall(new AllHidden(events), query, 128_000))),
  )
  const worst = Math.max(...times.flat())
  const header = ['Query', ...STEPS.map((steps) => `${count(steps)} steps`)]
  const rows = times.map((row, at) => [`\`${QUERIES[at]}\``, ...row.map(count)])
  return {
    table: `Milliseconds of CPU on ${machine()}.\n\n${formatTable(header, rows)}`,
    targets: [
      { name: `a search takes under ${MAX_MS} ms`, measured: `${count(worst)} ms at worst`, holds: worst < MAX_MS },
    ],
  }
}

export async function run(options: BenchOptions): Promise<boolean> {
  return conclude('recall-speed', figures(), options)
}
