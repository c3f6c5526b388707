/** Sentences that `patch` and `status` share. */
import type { Dsh } from '../install/locate.ts'
import type { Inspection } from './inspect.ts'

export const NATIVE_NOTE =
  'This dsh has toolChoice natively, so the patches can be deleted: take `dsh-tool-choice patch` out of your postinstall script.'

export const REINSTALL = 'Save any edits that you want, then delete the install and install dsh again.'

export function sealedNote({ version, dir }: Dsh): string {
  return (
    `dsh ${version} at ${dir} is a sealed executable, which cannot be patched.\n` +
    'The shim is enough; `dsh-tool-choice status` shows if it is loaded.'
  )
}

export function unverifiedNote({ dsh, verifiedVersions, targets, missing }: Inspection): string {
  const odd = targets.filter(({ version }) => version !== dsh.version).map(({ name, version }) => `${name} ${version}`)
  const details = [...odd.map((found) => ` with ${found}`), ...missing.map((name) => ` without ${name}`)].join(',')
  return `The patches are verified on dsh ${verifiedVersions.join(', ')}, not on dsh ${dsh.version}${details}.`
}

/** Rows of cells as indented lines, with the columns aligned. */
export function columns(rows: string[][]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0))
  return rows.map((row) => `  ${row.map((cell, column) => cell.padEnd(width(column))).join('  ')}`.trimEnd())
}
