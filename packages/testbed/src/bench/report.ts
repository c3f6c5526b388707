/** How sections show their figures, in the terminal and in the docs. */
import { readFileSync, writeFileSync } from 'node:fs'
import { availableParallelism, cpus, type } from 'node:os'
import { join } from 'node:path'
import { format, resolveConfig } from 'prettier'
import { REPO_ROOT } from '../paths.ts'
import type { BenchOptions } from './section.ts'

const PAGE = join(REPO_ROOT, 'docs/benchmarks.md')

export interface Target {
  name: string
  measured: string
  holds: boolean
}

export interface Figures {
  /** Markdown. */
  table: string
  targets: Target[]
}

export function machine(): string {
  return `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${type()}, Node ${process.versions.node}`
}

export function formatTargets(targets: readonly Target[]): string {
  return targets.map(({ name, measured, holds }) => `- ${holds ? 'Met' : 'MISSED'}: ${name}: ${measured}.`).join('\n')
}

/** The page before a section's figures, the figures, and the page after them. */
function splitPage(section: string): [string, string, string] {
  const text = readFileSync(PAGE, 'utf8')
  const [open, close] = [`<!-- bench:${section} -->`, `<!-- /bench:${section} -->`]
  const [start, end] = [text.indexOf(open), text.indexOf(close)]
  if (start < 0 || end < start) throw new Error(`${PAGE} needs the comments ${open} and ${close}`)
  return [text.slice(0, start + open.length), text.slice(start + open.length, end), text.slice(end)]
}

export async function report(section: string, markdown: string, { updateDocs }: BenchOptions): Promise<void> {
  console.log(markdown)
  if (!updateDocs) return
  const [before, , after] = splitPage(section)
  const style = { ...(await resolveConfig(PAGE)), filepath: PAGE }
  writeFileSync(PAGE, await format(`${before}\n\n${markdown}\n\n${after}`, style))
}

const NUMBER = /\d+(?:[,.]\d+)*/g
/** Names of scratch folders and times of day take a few tokens more or fewer from run to run. */
const DRIFT = { share: 0.02, lastDigit: 1 }

function sameNumber(measured: string, documented: string): boolean {
  const [one, other] = [measured, documented].map((figure) => Number(figure.replaceAll(/[,.]/g, ''))) as [
    number,
    number,
  ]
  return Math.abs(one - other) <= Math.max(DRIFT.share * other, DRIFT.lastDigit)
}

function sameLine(measured: string = '', documented: string = ''): boolean {
  const wording = (line: string): string => line.replace(NUMBER, '0').replace(/[ -]+/g, '')
  const figures = documented.match(NUMBER) ?? []
  const sameFigures = (measured.match(NUMBER) ?? []).every((figure, at) => sameNumber(figure, figures[at] ?? ''))
  return wording(measured) === wording(documented) && sameFigures
}

/** The first documented line whose words or figures are not the measured ones. */
function staleLine(measured: string, documented: string): string | undefined {
  const [now, then] = [measured.trim().split('\n'), documented.trim().split('\n')]
  const at = [...(now.length > then.length ? now : then).keys()].find((line) => !sameLine(now[line], then[line]))
  return at === undefined ? undefined : (then[at] ?? '')
}

const markdownOf = ({ table, targets }: Figures): string => `${table}\n\n${formatTargets(targets)}`

/** Reports `figures`, and resolves to whether their targets hold. */
export async function conclude(section: string, figures: Figures, options: BenchOptions): Promise<boolean> {
  await report(section, markdownOf(figures), options)
  return figures.targets.every(({ holds }) => holds)
}

/** As `conclude`, for figures that any machine repeats: the docs must show them too. */
export async function concludeRepeatable(section: string, figures: Figures, options: BenchOptions): Promise<boolean> {
  const holds = await conclude(section, figures, options)
  const stale = staleLine(markdownOf(figures), splitPage(section)[1])
  if (stale === undefined) return holds
  console.log(`\nThe docs differ, from this line on. Run \`pnpm bench ${section} --update-docs\`.\n${stale}`)
  return false
}
