/** dsh's plugin rows, read from its YAML files and composed by its rules. No `!!js` expression is ever run. */
import { existsSync, readFileSync } from 'node:fs'
import { parse } from 'yaml'
import { messageOf, UserError } from '../errors.ts'

/** Stands for a `!!js` value. */
export const EXPRESSION: unique symbol = Symbol('expression')

/** A plugin row, or a patch to one. */
export interface Row {
  id?: string
  name?: string
  config?: unknown
  group?: boolean
  disabled?: unknown
  insert?: Row[]
  /** The file that holds it. */
  file: string
  /** The last file to set `disabled`. */
  disabledIn?: string
  /** The last file to set `config`. */
  configuredIn?: string
}

function rowsOf(value: unknown, file: string): Row[] {
  if (!Array.isArray(value) || value.some((row) => typeof row !== 'object' || row === null || Array.isArray(row))) {
    throw new UserError(`${file} must be a YAML list of rows, and dsh will not load it. Write [] for none.`)
  }
  return (value as Row[]).map((row) => ({
    ...row,
    file,
    ...('disabled' in row && { disabledIn: file }),
    ...('config' in row && { configuredIn: file }),
    ...(row.insert && { insert: rowsOf(row.insert, file) }),
    ...(row.group && Array.isArray(row.config) && { config: rowsOf(row.config, file) }),
  }))
}

/** A missing file has no rows. */
export function readRows(file: string): Row[] {
  if (!existsSync(file)) return []
  let value: unknown
  try {
    const customTags = [{ tag: 'tag:yaml.org,2002:js', resolve: () => EXPRESSION }]
    value = parse(readFileSync(file, 'utf8'), { customTags, logLevel: 'error' })
  } catch (error) {
    throw new UserError(`Cannot read ${file}: ${messageOf(error).replace(/:?\n[^]*/, '')}. Correct that file.`)
  }
  return rowsOf(value, file)
}

function childrenOf(row: Row): Row[] {
  return row.group && Array.isArray(row.config) ? (row.config as Row[]) : []
}

function findRow(rows: Row[], id: string): Row | undefined {
  return rows.flatMap((row) => findRow(childrenOf(row), id) ?? (row.id === id ? row : [])).at(-1)
}

/** Applies patches in order to an empty list. As in dsh, a patch that matches no row is skipped. */
export function compose(patches: Row[]): Row[] {
  const rows: Row[] = []
  for (const { id, name, insert, file, ...overrides } of patches) {
    const target = id ? findRow(rows, id) : undefined
    if (insert && !id) rows.push(...insert)
    else if (insert && target?.group) target.config = [...childrenOf(target), ...insert]
    else if (!insert && target && (!name || name === target.name)) {
      Object.assign(target, overrides)
      if (target.group && Array.isArray(overrides.config)) target.config = rowsOf(overrides.config, file)
    }
  }
  return rows
}

/** The rows that name plugins. One in a disabled group is disabled. */
export function pluginRows(rows: Row[]): Row[] {
  return rows.flatMap((row) => {
    if (!row.group) return row
    const { disabled, disabledIn } = row
    return pluginRows(childrenOf(row)).map((child) => (disabled ? { ...child, disabled, disabledIn } : child))
  })
}

/** Rows that repeat an id among their siblings, which stops dsh from starting. */
export function duplicateRows(rows: Row[]): Row[] {
  const repeats = rows.filter(({ id }, index) => id && rows.findIndex((other) => other.id === id) < index)
  return [...repeats, ...rows.flatMap((row) => duplicateRows(childrenOf(row)))]
}
