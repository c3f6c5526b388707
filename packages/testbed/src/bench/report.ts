/** How sections show their figures, in the terminal and in the docs. */
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { format, resolveConfig } from 'prettier'
import { REPO_ROOT } from '../paths.ts'
import type { Figures } from './section.ts'

const PAGE = join(REPO_ROOT, 'docs/benchmarks.md')

/** The page before a section's figures, the figures, and the page after them. */
function splitPage(section: string): [string, string, string] {
  const text = readFileSync(PAGE, 'utf8')
  const [open, close] = [`<!-- bench:${section} -->`, `<!-- /bench:${section} -->`]
  const [start, end] = [text.indexOf(open), text.indexOf(close)]
  if (start < 0 || end < start) throw new Error(`${PAGE} needs the comments ${open} and ${close}`)
  return [text.slice(0, start + open.length), text.slice(start + open.length, end), text.slice(end)]
}

async function writeFigures(section: string, markdown: string): Promise<void> {
  const [before, , after] = splitPage(section)
  const style = { ...(await resolveConfig(PAGE)), filepath: PAGE }
  writeFileSync(PAGE, await format(`${before}\n\n${markdown}\n\n${after}`, style))
}

const NUMBER = /\d+(?:[,.]\d+)*/g
/** Names of scratch folders and times of day take a few tokens more or fewer from run to run. */
const DRIFT = { share: 0.02, lastDigit: 1 }

function sameNumber(measured: string, documented: string): boolean {
  const digits = (figure: string): number => Number(figure.replaceAll(/[,.]/g, ''))
  const allowed = Math.max(DRIFT.share * digits(documented), DRIFT.lastDigit)
  return Math.abs(digits(measured) - digits(documented)) <= allowed
}

function sameLine(measured: string = '', documented: string = ''): boolean {
  const wording = (line: string): string => line.replace(NUMBER, '0').replace(/[ -]+/g, '')
  const figures = documented.match(NUMBER) ?? []
  const sameFigures = (measured.match(NUMBER) ?? []).every((figure, at) => sameNumber(figure, figures[at] ?? ''))
  return wording(measured) === wording(documented) && sameFigures
}

/** The first documented line whose words or figures are not the measured ones. */
function staleLine(measured: string, documented: string): string | undefined {
  const measuredLines = measured.trim().split('\n')
  const documentedLines = documented.trim().split('\n')
  for (let at = 0; at < Math.max(measuredLines.length, documentedLines.length); at++) {
    if (!sameLine(measuredLines[at], documentedLines[at])) return documentedLines[at] ?? ''
  }
  return undefined
}

/** Prints `figures`, and resolves to whether their targets hold and the docs are current. */
export async function report(section: string, figures: Figures, updateDocs: boolean): Promise<boolean> {
  const lines = figures.targets.map(
    ({ name, measured, holds }) => `- ${holds ? 'Met' : 'MISSED'}: ${name}: ${measured}.`,
  )
  const markdown = [figures.table, '', ...lines].join('\n')
  console.log(markdown)
  if (updateDocs) await writeFigures(section, markdown)

  const stale = figures.isRepeatable ? staleLine(markdown, splitPage(section)[1]) : undefined
  if (stale === undefined) return figures.targets.every(({ holds }) => holds)
  console.log(`\nThe docs differ, from this line on. Run \`pnpm bench ${section} --update-docs\`.\n${stale}`)
  return false
}
