/** Finds the shim's options wherever the user has written them, in the right place or not. */
import { OPTIONS } from '../../../shim/src/internal.ts'
import { GATE_NAME, soundsLikeShim } from './mounts.ts'
import { type Fields, isFields, type Path } from './yaml-files.ts'

export interface WrittenOption {
  key: string
  value: unknown
  path: Path
}

/** The option that `key` spells, in any case and with any separators. */
function optionSpelt(key: string): string | undefined {
  const letters = key.replaceAll(/[-_ ]/g, '').toLowerCase()
  return Object.keys(OPTIONS).find((option) => option.toLowerCase() === letters)
}

function namesShim(word: unknown): boolean {
  return soundsLikeShim(word) || GATE_NAME.test(String(word))
}

/**
 * The options at any depth of `value`. A plain word such as `quiet` may be another plugin's, so it counts only where
 * `isUnclaimed`, or under a key or an id that names the shim. A name such as `banToken` counts anywhere.
 */
export function optionsIn(value: unknown, isUnclaimed: boolean, path: Path = []): WrittenOption[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => optionsIn(item, isUnclaimed, [...path, index]))
  if (!isFields(value)) return []
  const isOurs = isUnclaimed || namesShim(value.id) || namesShim(value.name)
  return Object.entries(value).flatMap(([written, inner]) => {
    // As in `tool-choice.quiet: true`.
    const key = optionSpelt(written.replace(/.*\./, ''))
    if (key && (isOurs || namesShim(written) || /[A-Z]/.test(key)))
      return { key, value: inner, path: [...path, written] }
    return optionsIn(inner, isOurs || namesShim(written), [...path, written])
  })
}

/** As `optionsIn`, for a whole file: a key at its top belongs to no plugin. */
export function optionsInFile(value: unknown): WrittenOption[] {
  if (!isFields(value)) return optionsIn(value, false)
  return Object.entries(value).flatMap(([key, inner]) => optionsIn({ [key]: inner }, optionSpelt(key) !== undefined))
}

export function asConfig(options: WrittenOption[]): Fields {
  return Object.fromEntries(options.map(({ key, value }) => [key, value]))
}
