/** How sections show their figures, in the terminal and in the docs. */
import { readFileSync, writeFileSync } from 'node:fs'
import { availableParallelism, cpus, type } from 'node:os'
import { join } from 'node:path'
import { format, resolveConfig } from 'prettier'
import { REPO_ROOT } from '../paths.ts'
import type { BenchOptions } from './section.ts'

export const DOCS_DIR: string = join(REPO_ROOT, 'docs')
export const DOCS_PAGE: string = join(DOCS_DIR, 'benchmarks.md')

export interface Target {
  name: string
  measured: string
  holds: boolean
}

export const count = (value: number): string => Math.round(value).toLocaleString('en-US')
export const percent = (share: number): string => `${(share * 100).toFixed(1)}%`
export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0)

export function machine(): string {
  return `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${type()}, Node ${process.versions.node}`
}

export function formatTargets(targets: readonly Target[]): string {
  return targets.map(({ name, measured, holds }) => `- ${holds ? 'Met' : 'MISSED'}: ${name}: ${measured}.`).join('\n')
}

/** `page` with `markdown` between the two comments that name `section`. */
export function withFigures(page: string, section: string, markdown: string): string {
  const [open, close] = [`<!-- bench:${section} -->`, `<!-- /bench:${section} -->`]
  const [start, end] = [page.indexOf(open), page.indexOf(close)]
  if (start < 0 || end < start) throw new Error(`The docs page of ${section} needs the comments ${open} and ${close}`)
  return `${page.slice(0, start)}${open}\n\n${markdown}\n\n${page.slice(end)}`
}

export async function formatted(path: string, content: string): Promise<string> {
  return format(content, { ...(await resolveConfig(path)), filepath: path })
}

export async function report(
  section: string,
  markdown: string,
  { updateDocs }: BenchOptions,
  page: string = DOCS_PAGE,
): Promise<void> {
  console.log(markdown)
  if (!updateDocs) return
  writeFileSync(page, await formatted(page, withFigures(readFileSync(page, 'utf8'), section, markdown)))
}
