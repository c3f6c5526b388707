/** The rows that load the shim, and the ones that were meant to. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import manifest from '../../package.json' with { type: 'json' }
import type { Package } from '../install/packages.ts'
import { SHIM } from '../setup/profiles.ts'
import { type Composition, packageOfRow } from './composition.ts'
import type { Row } from './rows.ts'

/** The older gate has had two names, and is often loaded by path. */
export const GATE_NAME = /compaction-tools-gate|llm-compaction-shim/

export function soundsLikeShim(word: unknown): boolean {
  return typeof word === 'string' && /tool.?choice/i.test(word)
}

/** The shim's package, if `row` loads it. */
export function shimOf(row: Row, composition: Composition): Package | undefined {
  const found = packageOfRow(row, composition)
  if (found?.name !== SHIM) return undefined
  // A link to a checkout may not be built.
  if (row.name === SHIM && !existsSync(join(found.dir, 'dist/index.js'))) return undefined
  return found
}

/** The shim and the CLI are released together, with one version. */
export function isOutdated(shim: Package | undefined): boolean {
  return !!shim && shim.version.localeCompare(manifest.version, 'en', { numeric: true }) < 0
}

/** Disabled ones too. */
export function mountsOf(composition: Composition): Row[] {
  return composition.rows.filter((row) => shimOf(row, composition))
}

/** Rows that are meant to load the shim, and load nothing. */
export function danglingRows(composition: Composition): Row[] {
  return composition.rows.filter((row) => {
    if (row.disabled || !soundsLikeShim(row.name || row.id)) return false
    return row.name === SHIM ? !shimOf(row, composition) : !packageOfRow(row, composition)
  })
}

/**
 * The mount whose options count, among those of the host or those of one preset. As in the shim, a row with options
 * outranks a bare one, and a later row an earlier one.
 */
export function leadingMount(mounts: Row[], preset: string | undefined): Row | undefined {
  const enabled = mounts.filter((row) => !row.disabled && row.preset === preset)
  return enabled.findLast(({ config }) => Object.keys(config ?? {}).length > 0) ?? enabled.at(-1)
}
