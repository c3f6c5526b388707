/** The tables of `docs/cases.md`: printing, reading, comparing and rewriting them. */
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { CURRENT_RELEASE, type Release, RELEASES } from '../dsh/hosts.ts'
import { count } from '../numbers.ts'
import { REPO_ROOT } from '../paths.ts'
import type { SetupName } from '../scenario.ts'
import { CASE_NAMES, type CaseName, CASES } from '../simulator/cases.ts'
import type { Case, Limits } from '../simulator/cases/case.ts'
import { formatTable } from '../table.ts'
import { SETUP_NAMES } from './row.ts'

export const PAGE: string = join(REPO_ROOT, 'docs/cases.md')
/** dsh's own token estimate counts the machine's paths, which can move a compaction by a step. */
const TOLERANCE = 0.05
const FIGURE = /\d+(?:\.\d+)?/g

export type CellAt = (release: Release, name: CaseName, setup: SetupName) => string | undefined

/** Leaves out the rows and columns that have no cell. */
export function resultTable(release: Release, cellAt: CellAt): string {
  const names = CASE_NAMES.filter((name) => SETUP_NAMES.some((setup) => cellAt(release, name, setup)))
  const setups = SETUP_NAMES.filter((setup) => names.some((name) => cellAt(release, name, setup)))
  const rows = names.map((name) => [name, ...setups.map((setup) => cellAt(release, name, setup) ?? '')])
  const totals = setups.map((setup) => {
    const cells = names.flatMap((name) => cellAt(release, name, setup) || [])
    return `${cells.filter((cell) => !cell.startsWith('**')).length} of ${cells.length}`
  })
  return formatTable(['Case', ...setups], [...rows, ['Right', ...totals]])
}

function conditionsOf({ adapter, contextWindow, steps, asShipped, web, onCurrentRelease }: Partial<Case>): string {
  const onCurrent = onCurrentRelease && conditionsOf(onCurrentRelease)
  const conditions = [
    adapter === 'deepseek' && 'DeepSeek adapter',
    contextWindow && `window ${count(contextWindow)}`,
    steps && `${steps} steps`,
    asShipped && 'as shipped',
    web && '`dsh web`',
    onCurrent && `on ${CURRENT_RELEASE} ${onCurrent}`,
  ]
  return conditions.filter(Boolean).join(', ')
}

function rightResultOf({ right = 'kept', mayDie, limits = {}, onCurrentRelease }: Partial<Case>): string {
  const wording: Record<keyof Limits, (value: string) => string> = {
    requests: (value) => `at most ${value} requests`,
    checkpoints: (value) => `at most ${value} checkpoints`,
    tries: (value) => `at most ${value} tries`,
    untouched: () => 'with the history whole',
    extraRequests: (value) => `at most ${value} extra requests`,
    uncachedTokens: (value) => `at most ${value} uncached a request`,
    costRatio: (value) => `at most ${value}×`,
    checkpointTokens: (value) => `checkpoints within ${value} tokens`,
    wholeHistory: () => 'a summary of all of the history',
    endsCached: () => 'cached again afterwards',
    usageAsReported: () => 'usage logged as reported',
    keepsRules: () => 'no overflow, AGENTS.md in every step',
    unmended: () => 'nothing mended',
    warning: () => 'and stderr says why',
    summarizedBy: () => 'by the other model',
  }
  const parts = Object.entries(limits).map(([key, value]) =>
    wording[key as keyof Limits](value.toLocaleString('en-US')),
  )
  const result = [mayDie ? `${right} or dies` : right, ...parts].join(', ')
  if (onCurrentRelease?.limits === undefined) return result
  return `${result}; on ${CURRENT_RELEASE} ${rightResultOf({ right, ...onCurrentRelease })}`
}

export function descriptionTable(): string {
  const rows = CASE_NAMES.map((name) => [name, CASES[name].does, conditionsOf(CASES[name]), rightResultOf(CASES[name])])
  return formatTable(['Case', 'The provider', 'Conditions', 'Right'], rows)
}

/** Matches the first table below a heading. */
const tableUnder = (heading: string): RegExp => new RegExp(`(?<=^#+ ${heading}\\n[^|]*)(?:\\|.*\\n)+`, 'm')

export function documentedCells(): CellAt {
  const page = readFileSync(PAGE, 'utf8')
  return (release, name, setup) => {
    const lines = tableUnder(`dsh ${release}`).exec(page)?.[0].split('\n') ?? []
    const rows = lines.map((line) => line.split('|').map((cell) => cell.trim()))
    return rows.find((row) => row[1] === name)?.[rows[0]?.indexOf(setup) ?? -1] || undefined
  }
}

/** The words must be the same, and each figure within the tolerance, or within 1 for a whole number. */
export function agrees(cell: string, documented = ''): boolean {
  const expected = documented.match(FIGURE) ?? []
  const isClose = (figure: string, index: number): boolean => {
    const slack = Math.max(TOLERANCE * Number(expected[index]), figure.includes('.') ? 0 : 1)
    return Math.abs(Number(figure) - Number(expected[index])) <= slack
  }
  return cell.replace(FIGURE, '') === documented.replace(FIGURE, '') && (cell.match(FIGURE) ?? []).every(isClose)
}

/** Cells that `cellAt` lacks keep their documented value. */
export function writePage(cellAt: CellAt): void {
  const documented = documentedCells()
  const merged: CellAt = (...place) => cellAt(...place) ?? documented(...place)
  let page = readFileSync(PAGE, 'utf8').replace(tableUnder('The cases'), () => `${descriptionTable()}\n`)
  for (const release of RELEASES) {
    page = page.replace(tableUnder(`dsh ${release}`), () => `${resultTable(release, merged)}\n`)
  }
  writeFileSync(PAGE, page)
}
