/** Plugin rows in two forms: as dsh composed them, and as the user wrote them. */
import { dirname, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { type Fields, fieldsOf, isFields, type Path, type Place, UnreadableFile, type YamlFile } from './yaml-files.ts'

/** A plugin in dsh's composed tree. */
export interface Row {
  id?: string
  name: string
  config?: unknown
  /** Its own `disabled`, or that of a group around it. */
  disabled?: unknown
  /** The id of that group. */
  disabledGroup?: string
  /** Absent for a row of the host, which serves every session. */
  preset?: string
}

/** A row in one of the user's files. */
export interface WrittenRow {
  fields: Fields
  /** A patch changes the row that its id names, or inserts rows. Any other row is itself a plugin. */
  isPatch: boolean
  preset?: string
  file: string
  placeOf(...path: Path): Place
}

function childrenOf({ group, config }: Fields): unknown {
  return group ? config : undefined
}

function listOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isFields) : []
}

/** The plugins of a tree, without its groups. Of siblings with one id, dsh's loader keeps the last. */
export function pluginRows(tree: unknown, preset?: string): Row[] {
  const siblings = listOf(tree)
  const kept = siblings.filter((row) => !row.id || row === siblings.findLast(({ id }) => id === row.id))
  return kept.flatMap((row): Row[] => {
    const { config, disabled } = row
    const id = row.id ? String(row.id) : undefined
    if (!row.group) return [{ id, name: String(row.name ?? ''), config, disabled, preset }]
    const children = pluginRows(childrenOf(row), preset)
    return disabled ? children.map((child) => ({ ...child, disabled, disabledGroup: id })) : children
  })
}

export function repeatedIds(tree: unknown): string[] {
  const siblings = listOf(tree)
  const repeats = siblings.filter(({ id }, index) => id && siblings.findIndex((other) => other.id === id) < index)
  return [...repeats.map(({ id }) => String(id)), ...siblings.flatMap((row) => repeatedIds(childrenOf(row)))]
}

/** Every row of a patch file, or of the file of `preset`, each before the rows inside it. */
export function writtenRows(source: YamlFile, preset?: string): WrittenRow[] {
  const rowsAt = (list: unknown, path: Path, scope: string | undefined): WrittenRow[] => {
    if (!Array.isArray(list)) {
      const fix = 'Start each row with `- `, or write [] for none.'
      throw new UnreadableFile(source.placeOf(path), `it needs a list of rows here. ${fix}`)
    }
    return list.flatMap((fields: unknown, index) => {
      const placeOf = (...rest: Path): Place => source.placeOf([...path, index, ...rest])
      if (!isFields(fields)) throw new UnreadableFile(placeOf(), 'this is no row. Write it as `- id: NAME`.')
      const { insert, config } = fields
      const { plugins, id } = fieldsOf(config)
      const isPatch = path.length === 0 && preset === undefined
      const rows: WrittenRow[] = [{ fields, isPatch, preset: scope, file: source.file, placeOf }]
      if (insert && isPatch) rows.push(...rowsAt(insert, [...path, index, 'insert'], scope))
      if (Array.isArray(config) && config.every((item) => isFields(item) && 'name' in item)) {
        rows.push(...rowsAt(config, [...path, index, 'config'], scope))
      }
      if (Array.isArray(plugins) && id) rows.push(...rowsAt(plugins, [...path, index, 'config', 'plugins'], String(id)))
      return rows
    })
  }
  return rowsAt(source.value, [], preset)
}

function isSameName({ fields: { name }, file }: WrittenRow, row: Row): boolean {
  // Newer releases turn a path into a file URL.
  return name === row.name || pathToFileURL(resolve(dirname(file), String(name))).href === row.name
}

/** The written rows that made `row`: the one that inserted it, unless a bundle did, then the patches that reached it. */
export function writersOf(row: Row, written: WrittenRow[]): WrittenRow[] {
  const matches = written.filter((candidate) => {
    const { id, name, insert } = candidate.fields
    if (insert || candidate.preset !== row.preset) return false
    if ((id ? String(id) : undefined) !== row.id) return false
    if (candidate.isPatch) return row.id !== undefined && (!name || name === row.name)
    return row.id !== undefined || isSameName(candidate, row)
  })
  const inserter = matches.findLastIndex(({ isPatch }) => !isPatch)
  return inserter < 0 ? matches : matches.slice(inserter)
}

/** The plugin that a written row made or changed. Undefined if dsh passed over the row. */
export function pluginOf(row: WrittenRow, { rows, written }: { rows: Row[]; written: WrittenRow[] }): Row | undefined {
  return rows.find((candidate) => writersOf(candidate, written).includes(row))
}

/** The written row whose `key` is the one that `row` has. Undefined if a bundle set it. */
export function setterOf(row: Row, key: string, written: WrittenRow[]): WrittenRow | undefined {
  return writersOf(row, written).findLast(({ fields }) => key in fields)
}

/** Undefined for the row of a bundle. */
export function inserterOf(row: Row, written: WrittenRow[]): WrittenRow | undefined {
  return writersOf(row, written).find(({ isPatch }) => !isPatch)
}
