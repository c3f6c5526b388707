/**
 * One rule: what the user wrote for the shim must be what the shim ends up with. dsh passes over anything else in
 * silence. A finding does not say which of many mistakes was made, only where the setting is and where it belongs.
 */
import { basename, join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { BUNDLE_ROW_ID } from '../setup/own-rows.ts'
import { SHIM } from '../setup/profiles.ts'
import { type Composition, isDshsOwn } from './composition.ts'
import { type Finding, ignoredSetting } from './findings.ts'
import { leadingMount, mountsOf, soundsLikeShim } from './mounts.ts'
import { isShared, patchFilesOf } from './profiles.ts'
import { inserterOf, pluginOf, type Row, setterOf, type WrittenRow } from './rows.ts'
import { optionsIn, type WrittenOption } from './written-options.ts'
import { fieldsOf, nameOf, parseRows, parseSettings, readYaml, toYaml, UnreadableFile } from './yaml-files.ts'

/** The keys that dsh reads on a row, and those that are plainly notes. */
const ROW_KEY = /^(?:id|name|config|insert|disabled|group|inject|isolate|intercept|comment|description|note)$/
/** Files that people put options in, and from which dsh takes none. It rewrites `cordis.yml`, and renames `settings.yaml`. */
const UNREAD_FILES = ['settings.yaml', 'settings.yaml.imported', 'cordis.yml', 'cordis.patch.yaml', 'config.yml']

const optionsOn = (row: WrittenRow): WrittenOption[] => optionsIn(row.fields, (path) => row.placeOf(...path))

/** The row that a setting was meant for. With none yet, the one that installing the shim will add. */
function shimRow(composition: Composition, preset?: string): Row {
  const mounts = mountsOf(composition)
  return leadingMount(mounts, preset) ?? leadingMount(mounts, undefined) ?? { id: BUNDLE_ROW_ID, name: SHIM }
}

/** Sends the options that `target` lacks to the one `config` that counts, because a second would replace it whole. */
function checkArrival(options: WrittenOption[], target: Row, { written, profile }: Composition): Finding[] {
  const lost = options.filter(({ key, value }) => !isDeepStrictEqual(fieldsOf(target.config)[key], value))
  const [first] = lost
  if (!first) return []
  const keys = [...new Set(lost.map(({ key }) => `\`${key}\``))].join(', ')
  const cause = `dsh does not pass ${keys} to the shim from here.`
  const holder = setterOf(target, 'config', written) ?? inserterOf(target, written)
  if (holder) {
    return [
      ignoredSetting(first.place, `${cause} Move it under \`config:\` in the row at ${nameOf(holder.placeOf())}.`),
    ]
  }
  const [file] = patchFilesOf(profile)
  const config = Object.fromEntries(lost.map(({ key, value }) => [key, value]))
  const finding = ignoredSetting(first.place, `${cause} Delete it, and add this row to ${file}:`)
  return [{ ...finding, add: { file, yaml: toYaml([{ id: target.id, config }]) } }]
}

function checkShimRow(row: WrittenRow, composition: Composition): Finding[] {
  const fix = 'Options go indented under a line `config:`, and `disabled: true` turns the shim off.'
  const strays = Object.keys(row.fields)
    .filter((key) => !ROW_KEY.test(key))
    .map((key) => ignoredSetting(row.placeOf(key), `dsh does not pass \`${key}\` to the shim from here. ${fix}`))
  // A shim that is off has a finding of its own.
  const target = leadingMount(mountsOf(composition), row.preset)
  if (!target) return strays
  const options = Object.entries(fieldsOf(row.fields.config)).map(([key, value]) => ({
    key,
    value,
    place: row.placeOf('config', key),
  }))
  return [...strays, ...checkArrival(options, target, composition)]
}

/** A row that reaches no plugin here. A row in the home's file may still be meant for another profile. */
function checkSkippedRow(row: WrittenRow, composition: Composition, others: Composition[]): Finding[] {
  const { id, name, insert } = row.fields
  const isAddressed = row.isPatch && id !== undefined && !insert
  const hasShim = mountsOf(composition).some(({ preset }) => !preset)
  // It waits for the shim's bundle.
  if (isAddressed && id === BUNDLE_ROW_ID && !hasShim) return []
  if (row.preset && composition.presets.length === 0) return []
  if (!row.isPatch && !soundsLikeShim(name)) return []
  const otherRows = isAddressed && isShared(row.file, composition.profile) ? others.flatMap(({ rows }) => rows) : []
  const elsewhere = otherRows.find((other) => other.id === id && !other.preset)
  if (elsewhere && !soundsLikeShim(elsewhere.name)) return []

  const target = shimRow(composition, row.preset)
  const options = optionsOn(row)
  const findings = checkArrival(options, target, composition)
  if (findings.length > 0 || elsewhere || insert) return findings
  if (!row.isPatch && composition.repeatedIds.includes(String(id))) return []
  if (options.length === 0 && ![id, name].some(soundsLikeShim)) return []
  const fix = target.id ? ` A later row with \`id: ${target.id}\` and no \`name\` reaches the shim.` : ''
  return [ignoredSetting(row.placeOf(), `dsh skips this row. Delete it.${fix}`)]
}

function checkRow(row: WrittenRow, composition: Composition, others: Composition[]): Finding[] {
  const plugin = pluginOf(row, composition)
  if (!plugin) return checkSkippedRow(row, composition, others)
  if (mountsOf(composition).includes(plugin)) return checkShimRow(row, composition)
  // Another author's plugin may have any option. A row that is meant to load the shim and cannot is reported already.
  if (plugin.name && !isDshsOwn(plugin.name)) return []
  // A plain word such as `quiet`, in the config of a plugin of dsh's, may be that plugin's own.
  const isForShim = ({ key }: WrittenOption): boolean => !plugin.name || /[A-Z]/.test(key) || key in row.fields
  return checkArrival(optionsOn(row).filter(isForShim), shimRow(composition, row.preset), composition)
}

function checkUnreadFile(file: string, composition: Composition): Finding[] {
  try {
    const source = readYaml(file, basename(file).startsWith('settings') ? parseSettings : parseRows)
    if (!source) return []
    const { value, placeOf } = source
    const options = Array.isArray(value)
      ? value.flatMap((row, index) => optionsIn(row, (path) => placeOf([index, ...path])))
      : optionsIn(value, placeOf)
    return checkArrival(options, shimRow(composition), composition)
  } catch (error) {
    if (error instanceof UnreadableFile) return []
    throw error
  }
}

/** @param others The home's other profiles, which the home's patch file serves too. */
export function checkSettings(composition: Composition, others: Composition[]): Finding[] {
  const { profile, written, unreadPresets } = composition
  const unread = [profile.home, profile.dir].flatMap((folder) => UNREAD_FILES.map((name) => join(folder, name)))
  return [
    ...written.flatMap((row) => checkRow(row, composition, others)),
    ...[...unread, ...unreadPresets].flatMap((file) => checkUnreadFile(file, composition)),
  ]
}
