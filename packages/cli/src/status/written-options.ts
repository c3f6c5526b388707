/** Finds the shim's options where people write them by mistake: on a row itself, under its `config`, or under the shim's name. */
import { OPTIONS } from '../../../shim/src/internal.ts'
import { soundsLikeShim } from './mounts.ts'
import { fieldsOf, type Path, type Place } from './yaml-files.ts'

export interface WrittenOption {
  key: string
  value: unknown
  place: Place
}

/** @param holder - a row, or a whole file of settings. */
export function optionsIn(holder: unknown, placeOf: (path: Path) => Place): WrittenOption[] {
  const fields = fieldsOf(holder)
  const groups = Object.keys(fields).filter((key) => key === 'config' || soundsLikeShim(key))
  const places: [Path, unknown][] = [[[], fields], ...groups.map((key): [Path, unknown] => [[key], fields[key]])]
  return places.flatMap(([path, group]) =>
    Object.entries(fieldsOf(group))
      .filter(([key]) => Object.hasOwn(OPTIONS, key))
      .map(([key, value]) => ({ key, value, place: placeOf([...path, key]) })),
  )
}
