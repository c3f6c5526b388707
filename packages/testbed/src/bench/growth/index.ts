/** How the condenser's time grows with the length of a result. */
import { formatTable } from '../../table.ts'
import { condensed, type Cut } from '../cuts.ts'
import { slices } from '../prefill/reading.ts'
import { conclude, count, type Figures, machine } from '../report.ts'
import type { BenchOptions } from '../section.ts'

/** A usual long result, and ten times that, which is the most that dsh keeps inline. */
const SIZES = [5000, 50_000] as const
const MAX_GROWTH = 12
const SAMPLES = 5
/** Long enough for the CPU clock's coarse ticks, and to meet garbage collection at either size. */
const SAMPLE_MS = 150

const name = (number: number): string =>
  number.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'.charAt(Number(digit)))

function textOf(chars: number, piece: (index: number) => string): string {
  let text = ''
  for (let index = 0; text.length < chars; index++) text += piece(index)
  return text.slice(0, chars)
}

/** All but the first are chosen to strain a rule. */
function inputs(): Record<string, (index: number) => string> {
  const source = slices(false)
  return {
    'source code': () => source.next().value,
    'distinct errors': (index) => `error: ${name(index)} is not declared in this scope\n`,
    'a wide diff': (index) => `diff --git a/${name(index)} b/${name(index)}\n+x\n`,
    'a table': (index) => `${name(index)}_job  ready  ${index}\n`,
    'one line of combining marks': () => '\u0301',
    'unfinished escape codes': () => '\x1b]8;;\x1b[1;',
  }
}

/** In milliseconds, and blind to time spent waiting for a core. */
function cpuClock(): number {
  const { user, system } = process.threadCpuUsage()
  return (user + system) / 1000
}

/** The best time to cut each text. They take turns, so that they meet the same load. */
function bestTimes(texts: readonly string[], cut: Cut, clock: () => number): number[] {
  const best = texts.map(() => Infinity)
  for (let sample = 0; sample < SAMPLES; sample++) {
    texts.forEach((text, at) => {
      const start = clock()
      let runs = 0
      for (; clock() - start < SAMPLE_MS; runs++) cut(text)
      best[at] = Math.min(best[at] as number, (clock() - start) / runs)
    })
  }
  return best
}

export function figuresOf(cut: Cut, clock: () => number = cpuClock): Figures {
  const rows = Object.entries(inputs()).map(([label, piece]) => {
    const [usual, large] = bestTimes(
      SIZES.map((chars) => textOf(chars, piece)),
      cut,
      clock,
    ) as [number, number]
    return { growth: large / usual, cells: [label, usual.toFixed(1), large.toFixed(1), (large / usual).toFixed(1)] }
  })
  const worst = Math.max(...rows.map(({ growth }) => growth))
  const header = ['Input', ...SIZES.map((chars) => `${count(chars)} characters`), 'Growth']
  return {
    table: `Milliseconds of CPU on ${machine()}.\n\n${formatTable(
      header,
      rows.map(({ cells }) => cells),
    )}`,
    targets: [
      {
        name: `ten times the length takes at most ${MAX_GROWTH} times as long`,
        measured: `${worst.toFixed(1)} times at worst`,
        holds: worst <= MAX_GROWTH,
      },
    ],
  }
}

export async function run(options: BenchOptions): Promise<boolean> {
  return conclude('growth', figuresOf(condensed), options)
}
