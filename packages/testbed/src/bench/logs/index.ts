/** `audit` and `recover` on 1 GB of logs: peak memory, and how the time grows with the size. */
import { join } from 'node:path'
import type { LogEvent } from '../../dsh/session-log.ts'
import { formatTable } from '../../table.ts'
import { DOCS_DIR, formatTargets, machine, report, type Target } from '../report.ts'
import type { BenchOptions } from '../section.ts'
import { scratchFolder } from '../system.ts'
import { generateLogs, type Layout } from './generate.ts'
import { type Measurement, measureCli } from './measure.ts'
import { recordTask } from './session.ts'

const MB = 1e6
const MAX_PEAK_BYTES = 200 * MB
const SIZE_STEP = 10
/** Linear time grows by `SIZE_STEP`, and quadratic by its square. */
const MAX_GROWTH = SIZE_STEP * 1.5

const LAYOUTS: readonly Layout[] = [
  { name: 'one log, plain', oneLog: true, zstd: false },
  { name: 'one log, zstd', oneLog: true, zstd: true },
  { name: 'many logs, plain', oneLog: false, zstd: false },
  { name: 'many logs, zstd', oneLog: false, zstd: true },
  { name: '8 MiB records, zstd', oneLog: true, zstd: true, largeRecords: true },
]
const COMMANDS = ['audit', 'recover'] as const

type Results = Record<(typeof COMMANDS)[number], Measurement & { isComplete: boolean }>

interface Row {
  labels: string[]
  cpuSeconds: number[]
  growth: number
  peakBytes: number
  isComplete: boolean
}

async function measureSize(task: readonly LogEvent[], layout: Layout, size: number): Promise<Results> {
  using home = scratchFolder()
  const { compactions, lastCompactionId, hiddenResults } = generateLogs(home.path, task, layout, size)
  const [audit, recover] = await Promise.all([
    measureCli(home.path, ['audit', '--json'], /"verdict":"ok".*"file":/),
    // A prefix makes it search every log.
    measureCli(home.path, ['recover', lastCompactionId.slice(0, -1)], /^## Tool result/),
  ])
  return {
    audit: { ...audit, isComplete: audit.matches === compactions },
    recover: { ...recover, isComplete: recover.matches === hiddenResults },
  }
}

async function measureLayout(task: readonly LogEvent[], layout: Layout, size: number): Promise<Row[]> {
  console.error(`Measuring ${layout.name}`)
  const smaller = await measureSize(task, layout, size / SIZE_STEP)
  const larger = await measureSize(task, layout, size)
  return COMMANDS.map((command) => ({
    labels: [layout.name, command],
    cpuSeconds: [smaller[command].cpuSeconds, larger[command].cpuSeconds],
    growth: larger[command].cpuSeconds / smaller[command].cpuSeconds,
    peakBytes: Math.max(smaller[command].peakBytes, larger[command].peakBytes),
    isComplete: smaller[command].isComplete && larger[command].isComplete,
  }))
}

const megabytes = (bytes: number): string => `${Math.ceil(bytes / MB)} MB`
const times = (growth: number): string => `${growth.toFixed(1)}x`

function targetsOf(rows: readonly Row[]): Target[] {
  const peak = Math.max(...rows.map(({ peakBytes }) => peakBytes))
  const growth = Math.max(...rows.map((row) => row.growth))
  const complete = rows.filter(({ isComplete }) => isComplete).length
  return [
    { name: `peak memory under ${megabytes(MAX_PEAK_BYTES)}`, measured: megabytes(peak), holds: peak < MAX_PEAK_BYTES },
    {
      name: `${SIZE_STEP} times the logs in at most ${MAX_GROWTH} times the time`,
      measured: times(growth),
      holds: growth <= MAX_GROWTH,
    },
    {
      name: 'every compaction listed and every tool result recovered',
      measured: `${complete} of ${rows.length} rows`,
      holds: complete === rows.length,
    },
  ]
}

export async function run(options: BenchOptions): Promise<boolean> {
  const size = (options.small ? 30 : 1000) * MB
  const task = await recordTask()
  const rows: Row[] = []
  for (const layout of LAYOUTS) rows.push(...(await measureLayout(task, layout, size)))

  const sizes = [size / SIZE_STEP, size].map((bytes) => `CPU, ${megabytes(bytes)}`)
  const cells = rows.map(({ labels, cpuSeconds, growth, peakBytes }) => [
    ...labels,
    ...cpuSeconds.map((seconds) => `${seconds.toFixed(1)} s`),
    times(growth),
    megabytes(peakBytes),
  ])
  const table = formatTable(['Logs', 'Command', ...sizes, 'Growth', 'Peak memory'], cells)
  const targets = targetsOf(rows)
  const markdown = [table, formatTargets(targets), `Measured on ${machine()}.`].join('\n\n')
  await report('logs', markdown, options, join(DOCS_DIR, 'audit.md'))
  return targets.every(({ holds }) => holds)
}
