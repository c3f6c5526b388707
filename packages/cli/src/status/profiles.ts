/** The profiles and presets of a dsh home, as dsh would load them. Nothing is created or run. */
import { existsSync, statSync } from 'node:fs'
import { isAbsolute, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { UserError } from '../errors.ts'
import { namesIn, type Package, packageAt, packageContaining, resolvePackage } from '../install/packages.ts'
import { compose, pluginRows, readRows, type Row } from './rows.ts'

const PATCH_FILE = 'cordis.patch.yml'

export interface Profile {
  name: string
  home: string
  dir: string
}

export interface PresetRows {
  name: string
  dir: string
  rows: Row[]
}

export class MissingBundle extends UserError {}

export function profileNamed(home: string, name: string): Profile {
  return { name, home, dir: join(home, 'profiles', name) }
}

export function existingProfiles(home: string): Profile[] {
  const profiles = namesIn(join(home, 'profiles')).map((name) => profileNamed(home, name))
  return profiles.filter(({ dir }) => existsSync(join(dir, 'package.json')))
}

function bundlesOf({ dir }: Profile): string[] {
  return packageAt(dir)?.manifest.dsh?.profile?.bundles ?? []
}

/** The profile's bundles, then its own patch file, then the home's. */
export function rowsOfProfile(profile: Profile, dsh: Package): Row[] {
  const bundleFiles = bundlesOf(profile).flatMap((name) => {
    const bundle = resolvePackage(name, dsh.dir) ?? resolvePackage(name, profile.dir)
    if (!bundle) throw new MissingBundle(`Its bundle ${name} is not installed, so dsh will not start.`)
    return [bundle.manifest.dsh?.bundle?.patch ?? []].flat().map((file) => join(bundle.dir, file))
  })
  return compose([...bundleFiles, join(profile.dir, PATCH_FILE), join(profile.home, PATCH_FILE)].flatMap(readRows))
}

/** The user's presets. One that cannot be read is left out: dsh marks it broken, and runs the others. */
export function presetsOf(home: string): PresetRows[] {
  const root = join(home, '.agent-presets')
  return namesIn(root).flatMap((name) => {
    try {
      return { name, dir: join(root, name), rows: pluginRows(readRows(join(root, name, 'agent.cordis.yml'))) }
    } catch (error) {
      if (error instanceof UserError) return []
      throw error
    }
  })
}

/** The package that a row's `name` loads: a package name resolves from the profile, and a path from `pathBase`. */
export function packageOfRow({ name }: Row, profile: Profile, pathBase: string): Package | undefined {
  if (typeof name !== 'string') return undefined
  const path = name.startsWith('file:') ? fileURLToPath(name) : name
  if (!path.startsWith('.') && !isAbsolute(path)) return resolvePackage(name, profile.dir)
  const file = resolve(pathBase, path)
  // Node does not import a folder.
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? packageContaining(file) : undefined
}
