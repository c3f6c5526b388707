/** Sentences that `patch` and `status` share. */
import type { Inspection } from './inspect.ts'

export const NATIVE_NOTE =
  'This dsh has toolChoice natively, so the patches can be deleted: take `dsh-tool-choice patch` out of your postinstall script.'

export const REINSTALL = 'Save any edits that you want, then delete the install and install dsh again.'

export const SHIM_COVERS =
  'The shim covers this version without the patches: it still refuses a junk summary, and keeps your task.'

export function unverifiedNote({ dsh, verifiedVersions, targets, missing }: Inspection): string {
  const differing = targets.filter(({ files }) => files.some(({ differs }) => differs))
  const details = [
    ...differing.map(({ name, version }) => `${name} ${version} differs`),
    ...missing.map((name) => `${name} is missing`),
  ]
  return `The patches are verified on the files of dsh ${verifiedVersions.join(', ')}. In dsh ${dsh.version}, ${details.join(', ')}.`
}

/** Rows of cells as indented lines, with the columns aligned. */
export function columns(rows: string[][]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0))
  return rows.map((row) => `  ${row.map((cell, column) => cell.padEnd(width(column))).join('  ')}`.trimEnd())
}
