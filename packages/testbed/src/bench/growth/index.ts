/** How the time to condense a result, or to judge a reply, grows with its length. */
import { judge } from 'dsh-tool-choice'
import { count } from '../../numbers.ts'
import { formatTable } from '../../table.ts'
import { cpuClock } from '../clock.ts'
import { condensed } from '../cuts.ts'
import { slices } from '../prefill/reading.ts'
import { conclude, type Figures, machine } from '../report.ts'
import type { BenchOptions } from '../section.ts'

/**
 * The gate is between the first two, around the 50,000 characters that dsh keeps inline. Both take milliseconds, and
 * their ratio repeats. The third is only shown: at that size it depends on the CPU's caches and the garbage collector.
 */
const SIZES = [20_000, 200_000, 2_000_000] as const
const MAX_GROWTH = 12
const SAMPLES = 5
/** Long enough for the CPU clock's coarse ticks, and to meet garbage collection at either size. */
const SAMPLE_MS = 150

/** What the judge's patterns look for. A reply with a long run of each strains them all. */
const MARKS = [...' \n`~<[{"#*>:a', '- ', '<think>', '</think>', '```\n', '<|a|>']

type Work = (text: string) => unknown

const judged: Work = (text) =>
  [undefined, { kind: 'free-form' } as const].map((expected) => judge({ content: [{ type: 'text', text }] }, expected))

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

/** The best time for each text. They take turns, so that they meet the same load. */
function bestTimes(texts: readonly string[], work: Work, clock: () => number): number[] {
  const best = texts.map(() => Infinity)
  for (let sample = 0; sample < SAMPLES; sample++) {
    texts.forEach((text, at) => {
      const start = clock()
      let runs = 0
      for (; clock() - start < SAMPLE_MS; runs++) work(text)
      best[at] = Math.min(best[at] as number, (clock() - start) / runs)
    })
  }
  return best
}

function replyOf(chars: number): string {
  return `## Primary Request\n${MARKS.map((mark) => `x${textOf(chars / MARKS.length, () => mark)}x`).join('\n')}`
}

export function figuresOf(cut: Work, judgeReply: Work, clock: () => number = cpuClock): Figures {
  const jobs: [label: string, texts: string[], work: Work][] = []
  for (const [label, piece] of Object.entries(inputs()))
    jobs.push([label, SIZES.map((chars) => textOf(chars, piece)), cut])
  jobs.push(['the judge, on runs of markup', SIZES.map(replyOf), judgeReply])
  const rows = jobs.map(([label, texts, work]) => {
    const [usual, large] = bestTimes(texts.slice(0, 2), work, clock) as [number, number]
    const [huge] = bestTimes(texts.slice(2), work, clock) as [number]
    const figures = [usual, large, huge, large / usual, huge / large]
    return { growth: large / usual, cells: [label, ...figures.map((figure) => figure.toFixed(1))] }
  })
  const worst = Math.max(...rows.map(({ growth }) => growth))
  const header = [
    'Input',
    ...SIZES.map((chars) => `${count(chars)} characters`),
    'Growth',
    'Growth after that, not gated',
  ]
  return {
    table: `Milliseconds of CPU on ${machine()}.\n\n${formatTable(
      header,
      rows.map(({ cells }) => cells),
    )}`,
    targets: [
      {
        name: `${count(SIZES[1])} characters take at most ${MAX_GROWTH} times as long as ${count(SIZES[0])}`,
        measured: `${worst.toFixed(1)} times at worst`,
        holds: worst <= MAX_GROWTH,
      },
    ],
  }
}

export async function run(options: BenchOptions): Promise<boolean> {
  return conclude('growth', figuresOf(condensed, judged), options)
}
