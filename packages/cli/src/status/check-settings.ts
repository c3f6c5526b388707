/**
 * Holds what the user wrote for the shim against what dsh composed, and says why a setting did not arrive. dsh itself
 * passes over such a setting in silence.
 */
import { basename, join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { namesIn } from '../install/packages.ts'
import { BUNDLE_ROW_ID } from '../setup/own-rows.ts'
import { SHIM } from '../setup/profiles.ts'
import { type Composition, isDshsOwn } from './composition.ts'
import { type Finding, ignoredSetting, misaddressed } from './findings.ts'
import { leadingMount, mountsOf, soundsLikeShim } from './mounts.ts'
import { isShared, PATCH_FILE, patchFilesOf } from './profiles.ts'
import { inserterOf, type Row, setterOf, writersOf, type WrittenRow } from './rows.ts'
import { asConfig, optionsIn, optionsInFile, type WrittenOption } from './written-options.ts'
import { fieldsOf, nameOf, parseSettings, type Place, readYaml, toYaml, UnreadableFile } from './yaml-files.ts'

/** The keys that dsh reads on a row, and those that are plainly notes. */
const ROW_KEY = /^(?:id|name|config|insert|disabled|group|inject|isolate|intercept|comment|description|note)$/
/** Files that look as if dsh took options from them. It rewrites `cordis.yml`, and renames `settings.yaml`. */
const LOOKALIKE = /^(?:cordis(?:[._-]patch)?|settings|config)\.(?:ya?ml|json)(?:\.\w+)?$/i
const BACKUP = /\.(?:bak|old|orig|backup)$/i

/** A profile, and the ids that the home's other profiles have: the home's patch file serves them all. */
interface Context extends Composition {
  mounts: Row[]
  otherRows: Row[]
}

/** The mount that a setting was meant for. With none yet, the one that installing the shim will add. */
function targetFor(preset: string | undefined, { mounts }: Context): Row {
  return leadingMount(mounts, preset) ?? leadingMount(mounts, undefined) ?? { id: BUNDLE_ROW_ID, name: SHIM }
}

function notInEffect(options: WrittenOption[], target: Row): WrittenOption[] {
  return options.filter(({ key, value }) => !isDeepStrictEqual(fieldsOf(target.config)[key], value))
}

function listed(options: WrittenOption[]): string {
  return [...new Set(options.map(({ key }) => `\`${key}\``))].join(', ')
}

/** Sends options to the one `config` that counts, because a second would replace it whole. */
function moveTo(target: Row, options: WrittenOption[], place: Place, cause: string, context: Context): Finding {
  const setter = setterOf(target, 'config', context.written)
  const holder = setter ?? inserterOf(target, context.written)
  if (holder) {
    const where = setter ? 'the `config:` at' : 'a new `config:` key of the row at'
    return ignoredSetting(place, `${cause} Move ${listed(options)} under ${where} ${nameOf(holder.placeOf('config'))}.`)
  }
  const [file] = patchFilesOf(context.profile)
  const finding = ignoredSetting(place, `${cause} Delete ${listed(options)} here, and add this row to ${file}:`)
  return { ...finding, add: { file, yaml: toYaml([{ id: target.id, config: asConfig(options) }]) } }
}

/** A patch that was meant for the shim and does not reach it. Its address is mended if that is enough. */
function missedPatch(row: WrittenRow, options: WrittenOption[], context: Context): Finding {
  const { written, mounts } = context
  const { id, name, insert } = row.fields
  const target = targetFor(undefined, context)
  const address = insert ? [] : (['id', 'name'] as const).filter((key) => key in row.fields)
  const key = address.find((each) => row.fields[each] !== target[each]) ?? address[0]
  const place = row.placeOf(...(key ? [key] : (options[0]?.path ?? [])))
  const cause = insert
    ? 'dsh reads no options on or under an `insert` that are not in a `config`.'
    : 'dsh skips this row: it needs the `id` of an earlier row that is in no preset.'
  if (!id && name === SHIM && !leadingMount(mounts, undefined)) {
    return ignoredSetting(place, `${cause} To load the shim with it, indent the row under a line \`- insert:\`.`)
  }

  const inserter = inserterOf(target, written)
  const isTooEarly = inserter && written.indexOf(inserter) > written.indexOf(row)
  const wouldReplace = options.length > 0 && setterOf(target, 'config', written)
  if (key && target.id && !isTooEarly && !wouldReplace) return misaddressed(place, target.id)
  const lost = notInEffect(options, target)
  if (lost.length > 0) return moveTo(target, lost, place, cause, context)
  return ignoredSetting(place, `${cause} Delete the row, and make any change on the shim's own.`)
}

/** Keys beside `config` on a row that does reach the shim. */
function strayKeys(row: WrittenRow): Finding[] {
  const fix = 'Options go indented under a line `config:`, and `disabled: true` turns the shim off.'
  return Object.keys(row.fields)
    .filter((key) => !ROW_KEY.test(key))
    .map((key) => ignoredSetting(row.placeOf(key), `dsh does not pass \`${key}\` to the shim from here. ${fix}`))
}

/** The options that a row holds itself. The rows inside it are checked in their turn. */
function ownOptions(row: WrittenRow, isUnclaimed: boolean, { written }: Context): WrittenOption[] {
  const { config, insert, ...rest } = row.fields
  const isRow = (item: unknown): boolean => written.some(({ fields }) => fields === item)
  const holdsRows = [config, fieldsOf(config).plugins].some((list) => Array.isArray(list) && list.some(isRow))
  const unnamed = [insert].flat().filter((item) => !isRow(item))
  return [
    ...optionsIn(rest, true),
    ...optionsIn({ config: holdsRows ? undefined : config, insert: unnamed }, isUnclaimed),
  ]
}

/** Why the options of a row, which made the plugin `owner`, may not be the ones that count. */
function whyLost(owner: Row | undefined, { mounts }: Context): string {
  if (!owner) return 'dsh leaves this row out: the `id` above it names no group, or a later row replaces it.'
  if (!mounts.includes(owner)) return `This row is for ${owner.name || 'no plugin'}, not for the shim.`
  if (owner.disabled) return 'This row is disabled, and another loads the shim.'
  return 'Another `config` for the shim replaces this one whole.'
}

/** An option that the shim does not end up with is moved to where it counts, whatever kept it away. */
function checkRow(row: WrittenRow, context: Context): Finding[] {
  const { rows, otherRows, mounts, written, profile } = context
  const { id, name, insert, config } = row.fields
  const owner = rows.find((candidate) => writersOf(candidate, written).includes(row))
  const target = targetFor(row.preset, context)
  const moveLost = (options: WrittenOption[]): Finding[] => {
    const lost = notInEffect(options, target)
    return lost[0] ? [moveTo(target, lost, row.placeOf(...lost[0].path), whyLost(owner, context), context)] : []
  }
  if (owner && mounts.includes(owner)) {
    const options = Object.entries(fieldsOf(config)).map(([key, value]) => ({ key, value, path: ['config', key] }))
    return [...strayKeys(row), ...(leadingMount(mounts, row.preset) ? moveLost(options) : [])]
  }

  const plugin =
    owner ??
    (isShared(row.file, profile) && id ? otherRows.find((other) => other.id === id && !other.preset) : undefined)
  // Another author's plugin may have any option. A row that is meant to load the shim and cannot is reported already.
  if (plugin?.name && !isDshsOwn(plugin.name) && (owner || !soundsLikeShim(plugin.name))) return []
  const options = ownOptions(row, !plugin?.name || !isDshsOwn(plugin.name), context)
  if (owner) return moveLost(options)
  if (row.isPatch) {
    const isForShim = !insert && (soundsLikeShim(id) || soundsLikeShim(name))
    const isAwaitingShim = id === BUNDLE_ROW_ID && !insert && !mounts.some(({ preset }) => !preset)
    if (isAwaitingShim || (plugin && notInEffect(options, target).length === 0)) return []
    return isForShim || options.length > 0 ? [missedPatch(row, options, context)] : []
  }
  // A preset in the home's file is in the tree of the profiles that have presets.
  if (!soundsLikeShim(name) || (row.preset && context.presets.length === 0)) return []
  if (context.repeatedIds.includes(String(id))) return moveLost(options)
  const fix = 'Insert it with no `id` beside `insert`, or delete it.'
  return [ignoredSetting(row.placeOf(), `${whyLost(owner, context)} ${fix}`)]
}

/** Files from which dsh takes no plugin options, whatever they hold. */
function checkUnreadFiles(context: Context): Finding[] {
  const { home, dir } = context.profile
  const lookalikes = [home, dir].flatMap((folder) =>
    namesIn(folder)
      .filter((name) => name !== PATCH_FILE && LOOKALIKE.test(name) && !BACKUP.test(name))
      .map((name) => join(folder, name)),
  )
  const target = targetFor(undefined, context)
  return [...lookalikes, ...context.unreadPresets].flatMap((file) => {
    try {
      const source = basename(file).startsWith('settings') ? readYaml(file, parseSettings) : readYaml(file)
      const lost = notInEffect(optionsInFile(source?.value), target)
      if (!source || !lost[0]) return []
      const cause = 'This dsh takes no options for the shim from this file.'
      return moveTo(target, lost, source.placeOf(lost[0].path), cause, context)
    } catch (error) {
      if (error instanceof UnreadableFile) return []
      throw error
    }
  })
}

export function checkSettings(composition: Composition, others: Composition[]): Finding[] {
  const context = { ...composition, mounts: mountsOf(composition), otherRows: others.flatMap(({ rows }) => rows) }
  return [...composition.written.flatMap((row) => checkRow(row, context)), ...checkUnreadFiles(context)]
}
