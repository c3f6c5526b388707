/** What dsh really loads for a profile, by its own `--dump-config`, beside what the user wrote. */
import { existsSync, readFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import type { Dsh } from '../install/locate.ts'
import { ancestors, namesIn, type Package } from '../install/packages.ts'
import { DESKTOP } from '../setup/profiles.ts'
import { PRESET_FOLDERS, presetFilesIn, shippedPresets } from './presets.ts'
import { packageNamed, patchFilesOf, type Profile } from './profiles.ts'
import { pluginRows, repeatedIds, type Row, type WrittenRow, writtenRows } from './rows.ts'
import { runDsh } from './run-dsh.ts'
import { fieldsOf, parseRows, parseSettings, readYaml, UnreadableFile, type YamlFile } from './yaml-files.ts'

const PRESET_ROW = '@deepseek-ai/dsh-agent-preset'
/** dsh's words for a bundle that is listed and not installed. */
export const MISSING_BUNDLE = /cannot resolve profile bundle/

export interface Preset {
  name: string
  /** Where a relative path in its rows starts. */
  dir: string
}

export interface Composition {
  dsh: Dsh
  profile: Profile
  /** The plugins of the host, then those of each preset. */
  rows: Row[]
  presets: Preset[]
  /** The rows of the user's patch files in the order that dsh applies them, then those of their preset files. */
  written: WrittenRow[]
  settings: YamlFile | undefined
  repeatedIds: string[]
  /** dsh's sentence for each bundle that it goes on without. */
  skippedBundles: string[]
  /** dsh marks such a preset as broken, and runs the others. */
  brokenPresets: UnreadableFile[]
  /** Preset files that this release does not read. */
  unreadPresets: string[]
}

async function dump(dsh: Dsh, profile: Profile): Promise<{ tree: unknown; skippedBundles: string[] }> {
  const manifests = namesIn(profile.dir).filter((name) => name.endsWith('.json'))
  const modules = ancestors(profile.dir).map((dir) => join(dir, 'node_modules'))
  const { stdout, stderr } = await runDsh(dsh, {
    profile: profile.name === DESKTOP && manifests.length > 0 ? `${DESKTOP}-copy` : profile.name,
    files: Object.fromEntries(manifests.map((name) => [name, readFileSync(join(profile.dir, name), 'utf8')])),
    // As overlays, the user's files are read in place, so a relative path in them leads where it really does.
    args: [...patchFilesOf(profile).flatMap((file) => (existsSync(file) ? ['--patch', file] : [])), '--dump-config'],
    env: { NODE_PATH: modules.join(delimiter) },
  })
  const skippedBundles = Array.from(stderr.matchAll(/skipping profile bundle (.*)/g), ([, reason = '']) => reason)
  return { tree: parseRows(stdout), skippedBundles }
}

function addPreset({ rows, presets }: Composition, name: string, plugins: unknown, dir: string): void {
  rows.push(...pluginRows(plugins, name))
  presets.push({ name, dir })
}

async function addPresetFolders(composition: Composition, userRoot: string): Promise<void> {
  const { dsh } = composition
  for (const [name, yaml] of await shippedPresets(dsh)) addPreset(composition, name, parseRows(yaml), dsh.dir)
  for (const { name, file } of presetFilesIn(userRoot)) {
    try {
      // A shipped preset hides the user's of the same name.
      const source = composition.presets.some((preset) => preset.name === name) ? undefined : readYaml(file)
      if (!source) {
        composition.unreadPresets.push(file)
        continue
      }
      composition.written.push(...writtenRows(source, name))
      addPreset(composition, name, source.value, dirname(file))
    } catch (error) {
      if (!(error instanceof UnreadableFile)) throw error
      composition.brokenPresets.push(error)
    }
  }
}

/** Throws an `UnreadableFile` or a `DshFailure` for a profile that dsh would not start. */
export async function readComposition(dsh: Dsh, profile: Profile): Promise<Composition> {
  // Read first, because these errors name a line and dsh's do not always.
  const written = patchFilesOf(profile).flatMap((file) => {
    const source = readYaml(file)
    return source ? writtenRows(source) : []
  })
  const settings = readYaml(join(profile.home, 'settings.yaml'), parseSettings)
  const { tree, skippedBundles } = await dump(dsh, profile)
  const host = pluginRows(tree)
  const composition: Composition = {
    dsh,
    profile,
    rows: [...host],
    presets: [],
    written,
    settings,
    repeatedIds: repeatedIds(tree),
    skippedBundles,
    brokenPresets: [],
    unreadPresets: [],
  }

  const userRoot = join(profile.home, '.agent-presets')
  for (const { name, config } of host.filter(({ disabled }) => !disabled)) {
    if (name === PRESET_FOLDERS) await addPresetFolders(composition, userRoot)
    if (name !== PRESET_ROW) continue
    const { id, plugins } = fieldsOf(config)
    addPreset(composition, String(id), plugins, profile.dir)
    composition.unreadPresets = presetFilesIn(userRoot).map(({ file }) => file)
  }
  return composition
}

export function packageOfRow({ name, preset }: Row, { profile, presets }: Composition): Package | undefined {
  return packageNamed(name, profile, presets.find((candidate) => candidate.name === preset)?.dir ?? profile.dir)
}

export function isDshsOwn(name: unknown): boolean {
  return /^(?:@deepseek-ai\/|cordis:)/.test(String(name))
}
