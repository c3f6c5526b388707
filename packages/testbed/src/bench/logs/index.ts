/** How long a user waits for `audit` and `recover` on large logs, and how much memory they take. */
import { count } from '../../numbers.ts'
import type { LogEvent } from '../../dsh/session-log.ts'
import { TASK_CODE } from '../../simulator/task.ts'
import { formatTable } from '../../table.ts'
import { formatTargets, machine, report, type Target } from '../report.ts'
import type { BenchOptions } from '../section.ts'
import { scratchFolder } from '../system.ts'
import { generateLogs, type Layout } from './generate.ts'
import { type Measurement, measureCli } from './measure.ts'
import { recordTask } from './session.ts'

const MB = 1e6
const MAX_LOOP_PEAK_BYTES = 200 * MB
const LOOP_BYTES = 3 * MB
const LARGE_RESULT_BYTES = 8 * 1024 * 1024 - 32 * 1024

interface Workload extends Layout {
  name: string
  task: readonly LogEvent[]
}

type Result = Measurement & { isComplete: boolean }

const megabytes = (bytes: number): string => `${count(Math.ceil(bytes / MB))} MB`

/** `line` up to `bytes` of JSON. A character beyond Latin-1 doubles a string's size in memory, so it has one. */
function repeated(line: string, bytes: number): { type: 'text'; text: string }[] {
  const unit = `${line} ✓\n`
  return [{ type: 'text', text: unit.repeat(Math.floor(bytes / (Buffer.byteLength(unit) + 1))) }]
}

function withData(task: readonly LogEvent[], index: number, data: object): LogEvent[] {
  return task.with(index, { ...task[index]!, data: { ...task[index]!.data, ...data } })
}

function withLoopingCheckpoint(task: readonly LogEvent[]): LogEvent[] {
  const index = task.findLastIndex(({ type }) => type === 'compaction/summary')
  const loop = repeated('## Next Step\n- Read on.', LOOP_BYTES)
  const content = [
    { type: 'text', text: '<compacted-summary>' },
    ...loop,
    { type: 'text', text: '</compacted-summary>' },
  ]
  return withData(withData(task, index, { summary: loop, rawOutput: loop }), index + 1, { content })
}

function withLargeResult(task: readonly LogEvent[]): LogEvent[] {
  const content = repeated('One line of a very long output. '.repeat(3), LARGE_RESULT_BYTES)
  const index = task.findIndex(({ type }) => type === 'tool/result')
  return withData(task, index, { message: { role: 'tool', toolCallId: 'large', content } })
}

/** In the order of the table's columns. */
async function measure(workload: Workload): Promise<Result[]> {
  console.error(`Measuring ${workload.name}`)
  using home = scratchFolder()
  const { compactions, sessionId, lastCompactionId, hiddenResults } = generateLogs(home.path, workload.task, workload)
  const audit = await measureCli(home.path, ['audit', '--json'], /"verdict":"(?:ok|junk)".*"file":/)
  const brief = await measureCli(home.path, ['recover', '--brief', sessionId], new RegExp(`^Read.*${TASK_CODE}`))
  // A prefix makes it search every log.
  const whole = await measureCli(home.path, ['recover', lastCompactionId.slice(0, -1)], /^## Tool result/)
  return [
    { ...audit, isComplete: audit.matches === compactions },
    { ...brief, isComplete: brief.matches > 0 },
    { ...whole, isComplete: whole.matches === hiddenResults },
  ]
}

function targetsOf(results: readonly Result[], onLoop: readonly Result[]): Target[] {
  const peak = Math.max(...onLoop.map(({ peakBytes }) => peakBytes))
  const complete = results.filter(({ isComplete }) => isComplete).length
  return [
    {
      name: `the looping checkpoint in under ${megabytes(MAX_LOOP_PEAK_BYTES)}`,
      measured: megabytes(peak),
      holds: peak < MAX_LOOP_PEAK_BYTES,
    },
    {
      name: 'every compaction listed, and the task and every tool result recovered',
      measured: `${complete} of ${results.length} runs`,
      holds: complete === results.length,
    },
  ]
}

export async function run(options: BenchOptions): Promise<boolean> {
  const bytes = (options.small ? 30 : 1000) * MB
  const task = await recordTask()
  const workloads: Workload[] = [
    { name: `${megabytes(bytes)} of short sessions`, task, bytes, oneLog: false },
    { name: `one session of ${megabytes(bytes)}`, task, bytes, oneLog: true },
    { name: `${megabytes(bytes)} of 8 MiB tool results`, task: withLargeResult(task), bytes, oneLog: true },
    {
      name: `a ${megabytes(LOOP_BYTES)} looping checkpoint`,
      task: withLoopingCheckpoint(task),
      bytes: 0,
      oneLog: true,
    },
  ]
  const rows: Result[][] = []
  for (const workload of workloads) rows.push(await measure(workload))

  const cell = ({ cpuSeconds, peakBytes }: Result): string => `${cpuSeconds.toFixed(1)} s, ${megabytes(peakBytes)}`
  const cells = rows.map((row, index) => [workloads[index]!.name, ...row.map(cell)])
  const table = formatTable(['Logs', 'audit', 'recover --brief SESSION', 'recover COMPACTION'], cells)
  const targets = targetsOf(rows.flat(), rows.at(-1)!)
  const markdown = [table, formatTargets(targets), `Measured on ${machine()}.`].join('\n\n')
  await report('logs', markdown, options)
  return targets.every(({ holds }) => holds)
}
