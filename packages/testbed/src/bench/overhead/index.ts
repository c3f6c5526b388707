/** The time and memory that the shim itself takes. */
import { gate, type Request } from 'dsh-tool-choice'
import { formatTable } from '../../table.ts'
import { formatTargets, machine, report, type Target } from '../report.ts'
import type { BenchOptions } from '../section.ts'
import { capture, CORE_FIXTURES } from '../tool-output/capture.ts'
import { BUDGET } from '../tool-output/fixture.ts'
import { HARD_RESULTS, historyOf, oneResultOf } from './inputs.ts'
import { allocatedBytes, bestTimes } from './meters.ts'
import { measurePassThrough } from './pass-through.ts'

const MB = 1e6
const SIZE = 4 * MB
const SIZE_STEP = 10
const MAX_OWN_MICROSECONDS = 5
const MAX_TIMES_STRINGIFY = 10
const MAX_GROWTH = 12
/** One huge result outgrows the processor's caches and V8's young heap. Quadratic time would grow 100 times. */
const MAX_HARD_GROWTH = 25

type Pair = [smaller: number, larger: number]

interface Growth {
  input: string
  ms: Pair
  bytes: Pair
}

const gating = (request: Request) => (): Request => gate(request, { toolResultMaxChars: BUDGET })
const growthOf = ([smaller, larger]: Pair): number => larger / smaller

function measureGrowth(input: string, requestOf: (chars: number) => Request, samples: number): Growth {
  const [smaller, larger] = [gating(requestOf(SIZE / SIZE_STEP)), gating(requestOf(SIZE))]
  const jobs = { smaller: { work: smaller, repeats: SIZE_STEP }, larger: { work: larger, repeats: 1 } }
  const ms = bestTimes(jobs, samples)
  return { input, ms: [ms.smaller, ms.larger], bytes: [allocatedBytes(jobs.smaller), allocatedBytes(jobs.larger)] }
}

function growthTarget(what: string, pairs: readonly Pair[], limit: number): Target {
  const worst = Math.max(...pairs.map(growthOf))
  return { name: `${what} grows at most ${limit} times`, measured: `${worst.toFixed(1)} times`, holds: worst <= limit }
}

async function passThroughTarget(): Promise<Target> {
  const { bare, empty, shim } = await measurePassThrough()
  const micro = (value: number): string => `${Math.max(0, value).toFixed(1)} µs`
  return {
    name: `the shim's own code adds under ${MAX_OWN_MICROSECONDS} µs to a passed-through request`,
    measured: `${micro(shim - empty)}. With what Cordis charges for any listener, it adds ${micro(shim - bare)} to ${micro(bare)}`,
    holds: shim - empty < MAX_OWN_MICROSECONDS,
  }
}

function stringifyTarget(history: Request, asciiHistory: Request, samples: number): Target {
  const compare = (request: Request): { gate: number; stringify: number } =>
    bestTimes(
      { gate: { work: gating(request), repeats: 1 }, stringify: { work: () => JSON.stringify(request), repeats: 4 } },
      samples,
    )
  const [mixed, ascii] = [compare(history), compare(asciiHistory)]
  const describe = (ms: typeof mixed): string =>
    `${(ms.gate / ms.stringify).toFixed(1)} times (${ms.gate.toFixed(0)} ms against ${ms.stringify.toFixed(1)})`
  return {
    name: `gating and condensing ${SIZE / MB} MB takes at most ${MAX_TIMES_STRINGIFY} times as long as \`JSON.stringify\``,
    measured: `${describe(mixed)}. With the ASCII outputs alone, which stringify faster, ${describe(ascii)}`,
    holds: mixed.gate <= MAX_TIMES_STRINGIFY * mixed.stringify,
  }
}

function growthTable(growths: readonly Growth[]): string {
  const cells = (pair: Pair, unit: number): string[] => [
    pair.map((value) => (value / unit).toFixed(1)).join(' → '),
    `${growthOf(pair).toFixed(1)}x`,
  ]
  return formatTable(
    [`Input, ${SIZE / SIZE_STEP / MB} → ${SIZE / MB} MB`, 'CPU, ms', 'Growth', 'Heap allocated, MB', 'Growth'],
    growths.map(({ input, ms, bytes }) => [input, ...cells(ms, 1), ...cells(bytes, MB)]),
  )
}

export async function run(options: BenchOptions): Promise<boolean> {
  const samples = options.small ? 3 : 12
  const { captures } = await capture(CORE_FIXTURES)
  const asciiCaptures = captures.filter(({ output }) => Buffer.byteLength(output) === output.length)
  const history = measureGrowth('a history of command outputs', (chars) => historyOf(captures, chars), samples)
  const hard = Object.entries(HARD_RESULTS).map(([kind, piece]) =>
    measureGrowth(`one result: ${kind}`, (chars) => oneResultOf(piece, chars), samples),
  )
  const growths = [history, ...hard]
  const hardTimes = hard.map(({ ms }) => ms)
  const allBytes = growths.map(({ bytes }) => bytes)
  const targets = [
    await passThroughTarget(),
    stringifyTarget(historyOf(captures, SIZE), historyOf(asciiCaptures, SIZE), samples),
    growthTarget('the time for a history', [history.ms], MAX_GROWTH),
    growthTarget('the time for any one result', hardTimes, MAX_HARD_GROWTH),
    growthTarget('the memory for any input', allBytes, MAX_GROWTH),
  ]
  await report(
    'overhead',
    [growthTable(growths), formatTargets(targets), `Measured on ${machine()}.`].join('\n\n'),
    options,
  )
  return targets.every(({ holds }) => holds)
}
