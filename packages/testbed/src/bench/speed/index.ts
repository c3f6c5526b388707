/** The time and memory of each feature, and of a step of dsh, at a usual size and at a larger one. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { shimRow } from '../../dsh/sandbox.ts'
import { compactionsIn, readLogEvents, sessionLogFiles } from '../../dsh/session-log.ts'
import { count } from '../../numbers.ts'
import { CLI_ENTRY } from '../../paths.ts'
import { TASK_CODE } from '../../simulator/task.ts'
import { formatTable } from '../../table.ts'
import type { BenchOptions, Figures } from '../section.ts'
import { machine, scratchFolder } from '../system.ts'
import { type Measurement, measureScript } from './measure.ts'
import { measureSession } from './session.ts'

/** How much faster than its input a feature's time may grow. */
const MAX_EXCESS = 1.2
const SAMPLES = 3
const CALL_SCRIPT = join(import.meta.dirname, 'call.ts')

interface Row extends Measurement {
  name: string
  usualInput: string
}

/** @throws unless the output holds `expected`, since a feature that gives up early would look fast. */
async function fastestRun(args: string[], home: string, expected: string): Promise<Measurement> {
  const runs: Measurement[] = []
  for (let sample = 0; sample < SAMPLES; sample++) runs.push(await measureScript(args, home))
  if (runs.some(({ stdout }) => !stdout.includes(expected))) {
    throw new Error(`${args.join(' ')} did not print "${expected}"`)
  }
  return runs.toSorted((a, b) => a.cpuMs - b.cpuMs)[0] as Measurement
}

async function measureFeatures(home: string, scale: number): Promise<Row[]> {
  const events = sessionLogFiles(home).flatMap(readLogEvents)
  const compaction = compactionsIn(events).findLast(({ summary }) => summary !== undefined)
  if (compaction === undefined) throw new Error('the session was never compacted. Give --steps of 100 or more.')
  writeFileSync(join(home, 'events.json'), JSON.stringify(events))

  const call = (feature: string): string[] => [CALL_SCRIPT, feature, String(scale)]
  const features: [name: string, usualInput: string, args: string[], expected: string][] = [
    ['Judge', 'a summary of 10,000 characters', call('judge'), 'ok: true'],
    ['Condenser', 'a result of 20,000 characters', call('condenser'), 'createTypeChecker'],
    ['Judge, strained', '18 runs of one mark, each 20,000 characters', call('strained-judge'), 'texts: 18'],
    ['Condenser, strained', '5 worst cases of 20,000 characters', call('strained-condenser'), 'texts: 5'],
    ['Gate', 'a request with 80 results', call('gate'), 'user'],
    ['Masking', 'a message of 20,000 characters', call('masking'), '[masked'],
    ['Record', 'the session', call('record'), TASK_CODE],
    ['Recall', 'the session', call('recall'), 'Union'],
    ['`audit`', 'its log', [CLI_ENTRY, 'audit', '--json'], compaction.id],
    ['`recover`', 'its log', [CLI_ENTRY, 'recover', compaction.id], 'createTypeChecker'],
    ['`recover --brief`', 'its log', [CLI_ENTRY, 'recover', '--brief', compaction.id], TASK_CODE],
  ]
  const rows: Row[] = []
  for (const [name, usualInput, args, expected] of features) {
    rows.push({ name, usualInput, ...(await fastestRun(args, home, expected)) })
  }
  return rows
}

async function measureAll(steps: number, scale: number): Promise<{ features: Row[]; dshSteps: Row[] }> {
  console.error(`Running ${count(steps)} steps, without the shim and with it.`)
  using home = scratchFolder()
  const perStep = (name: string, session: Measurement): Row => {
    return { ...session, name, usualInput: `a session of ${count(steps)} steps`, cpuMs: session.cpuMs / steps }
  }
  const dshSteps = [
    perStep('A step of stock dsh', await measureSession(steps, [])),
    perStep('A step with the shim', await measureSession(steps, [shimRow()], home.path)),
  ]
  return { dshSteps, features: await measureFeatures(home.path, scale) }
}

function compare(usual: readonly Row[], large: readonly Row[]): { growth: number; cells: string[] }[] {
  const cellsOf = ({ cpuMs, peakMegabytes }: Row): string[] => [cpuMs.toFixed(1), count(peakMegabytes)]
  return usual.map((row, index) => {
    const larger = large[index] as Row
    const growth = larger.cpuMs / row.cpuMs
    return { growth, cells: [row.name, row.usualInput, ...cellsOf(row), ...cellsOf(larger), growth.toFixed(1)] }
  })
}

export async function run(options: BenchOptions): Promise<Figures> {
  const [usualSteps, largeSteps] = options.steps
  const scale = largeSteps / usualSteps
  const usual = await measureAll(usualSteps, 1)
  const large = await measureAll(largeSteps, scale)

  const features = compare(usual.features, large.features)
  const rows = [...compare(usual.dshSteps, large.dshSteps), ...features].map(({ cells }) => cells)
  const times = `${Number(scale.toFixed(1))} times`
  const header = ['What', 'Usual input', 'CPU ms', 'Peak MB', `CPU ms at ${times}`, `Peak MB at ${times}`, 'Growth']
  const worst = Math.max(...features.map(({ growth }) => growth))
  const limit = MAX_EXCESS * scale
  const target = {
    name: `on ${times} the input, a feature takes at most ${Number(limit.toFixed(1))} times as long`,
    measured: `${worst.toFixed(1)} times at worst`,
    holds: worst <= limit,
  }
  return { table: `On ${machine()}.\n\n${formatTable(header, rows)}`, targets: [target] }
}
