/** The time and memory that the shim itself takes. */
import { gate, type Request } from 'dsh-tool-choice'
import { formatTable } from '../../table.ts'
import { formatTargets, machine, report, type Target } from '../report.ts'
import type { BenchOptions } from '../section.ts'
import { type Capture, capture, CORE_FIXTURES } from '../tool-output/capture.ts'
import { BUDGET } from '../tool-output/fixture.ts'
import { HARD_RESULTS, historyOf, oneResultOf } from './inputs.ts'
import { allocatedBytes, cpuTimes } from './meters.ts'
import { measurePassThrough } from './pass-through.ts'

const MB = 1e6
const SIZE = 4 * MB
const SIZE_STEP = 10
const MAX_ADDED_MICROSECONDS = 5
const MAX_TIMES_STRINGIFY = 10
const MAX_GROWTH = 12

interface Growth {
  input: string
  ms: [smaller: number, larger: number]
  bytes: [smaller: number, larger: number]
}

const gated = (request: Request) => (): Request => gate(request, { toolResultMaxChars: BUDGET })
const growthOf = ([smaller, larger]: [number, number]): number => larger / smaller

function measureGrowth(input: string, requestOf: (chars: number) => Request, samples: number): Growth {
  const [smaller, larger] = [gated(requestOf(SIZE)), gated(requestOf(SIZE * SIZE_STEP))]
  const ms = cpuTimes({ smaller: { work: smaller, repeats: SIZE_STEP }, larger: { work: larger, repeats: 1 } }, samples)
  return { input, ms: [ms.smaller, ms.larger], bytes: [allocatedBytes(smaller), allocatedBytes(larger)] }
}

function growthTarget(growths: readonly Growth[], what: string, of: 'ms' | 'bytes'): Target {
  const worst = Math.max(...growths.map((growth) => growthOf(growth[of])))
  return {
    name: `${SIZE_STEP} times the input takes at most ${MAX_GROWTH} times the ${what}`,
    measured: `${worst.toFixed(1)} times at worst`,
    holds: worst <= MAX_GROWTH,
  }
}

export async function measureOverhead(captures: readonly Capture[], samples: number): Promise<[string, Target[]]> {
  const { bare, withShim } = await measurePassThrough(3 * samples)
  const history = historyOf(captures, SIZE)
  const { stringify, gating } = cpuTimes(
    { stringify: { work: () => JSON.stringify(history), repeats: 5 }, gating: { work: gated(history), repeats: 1 } },
    3 * samples,
  )
  const growths = [
    measureGrowth('a history of command outputs', (chars) => historyOf(captures, chars), samples),
    ...Object.entries(HARD_RESULTS).map(([kind, piece]) =>
      measureGrowth(`one result: ${kind}`, (chars) => oneResultOf(piece, chars), samples),
    ),
  ]

  const targets = [
    {
      name: `a passed-through request takes under ${MAX_ADDED_MICROSECONDS} µs more`,
      measured: `${(withShim - bare).toFixed(2)} µs more (${bare.toFixed(2)} to ${withShim.toFixed(2)})`,
      holds: withShim - bare < MAX_ADDED_MICROSECONDS,
    },
    {
      name: `gating and condensing ${SIZE / MB} MB takes at most ${MAX_TIMES_STRINGIFY} times as long as \`JSON.stringify\``,
      measured: `${(gating / stringify).toFixed(1)} times (${gating.toFixed(0)} ms against ${stringify.toFixed(1)} ms)`,
      holds: gating <= MAX_TIMES_STRINGIFY * stringify,
    },
    growthTarget(growths, 'time', 'ms'),
    growthTarget(growths, 'memory', 'bytes'),
  ]
  const cells = (pair: [number, number], unit: number): string[] => [
    pair.map((value) => (value / unit).toFixed(1)).join(' → '),
    `${growthOf(pair).toFixed(1)}x`,
  ]
  const table = formatTable(
    [`Input, ${SIZE / MB} → ${(SIZE * SIZE_STEP) / MB} MB`, 'CPU, ms', 'Growth', 'Heap allocated, MB', 'Growth'],
    growths.map(({ input, ms, bytes }) => [input, ...cells(ms, 1), ...cells(bytes, MB)]),
  )
  return [table, targets]
}

export async function run(options: BenchOptions): Promise<boolean> {
  const { captures } = await capture(CORE_FIXTURES)
  const [table, targets] = await measureOverhead(captures, options.small ? 2 : 5)
  await report('overhead', [`Measured on ${machine()}.`, table, formatTargets(targets)].join('\n\n'), options)
  return targets.every(({ holds }) => holds)
}
