/** Finds the shim's options wherever the user has written them, in the right place or not. */
import { OPTIONS } from '../../../shim/src/internal.ts'
import { GATE_NAME, soundsLikeShim } from './mounts.ts'
import type { WrittenRow } from './rows.ts'
import { isFields, type Path, type Place, type YamlFile } from './yaml-files.ts'

export interface WrittenOption {
  key: string
  value: unknown
  place: Place
}

/** The option that `key` spells, in any case, with any separators, and after any prefix such as `tool-choice.`. */
function optionSpelt(key: string): string | undefined {
  const letters = key.replaceAll(/.*\.|[-_ ]/g, '').toLowerCase()
  return Object.keys(OPTIONS).find((option) => option.toLowerCase() === letters)
}

function namesShim(word: unknown): boolean {
  return soundsLikeShim(word) || GATE_NAME.test(String(word))
}

/**
 * The options at any depth of `root`, outside the values in `skipped`. A plain word such as `quiet` may be another
 * plugin's, so it counts only at the top, where `isUnclaimed`, or under a key or an id that names the shim. A name such
 * as `banToken` counts anywhere.
 */
function optionsIn(
  root: unknown,
  isUnclaimed: boolean,
  placeOf: (path: Path) => Place,
  skipped: unknown[] = [],
): WrittenOption[] {
  const visit = (value: unknown, path: Path, isUnderShim: boolean): WrittenOption[] => {
    if (value !== root && skipped.includes(value)) return []
    if (Array.isArray(value)) return value.flatMap((item, index) => visit(item, [...path, index], isUnderShim))
    if (!isFields(value)) return []
    return Object.entries(value).flatMap(([written, inner]) => {
      const isOurs = isUnderShim || [value.id, value.name, written].some(namesShim)
      const key = optionSpelt(written)
      if (key && (isOurs || path.length === 0 || /[A-Z]/.test(key))) {
        return { key, value: inner, place: placeOf([...path, written]) }
      }
      return visit(inner, [...path, written], isOurs)
    })
  }
  return visit(root, [], isUnclaimed)
}

/** Without those of the rows inside it, which are checked in their turn. */
export function optionsInRow(row: WrittenRow, isUnclaimed: boolean, all: WrittenRow[]): WrittenOption[] {
  const rows = all.map(({ fields }) => fields)
  return optionsIn(row.fields, isUnclaimed, (path) => row.placeOf(...path), rows)
}

export function optionsInFile(source: YamlFile): WrittenOption[] {
  return optionsIn(source.value, false, (path) => source.placeOf(path))
}
