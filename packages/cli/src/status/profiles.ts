/** The profiles of a dsh home, and the packages that their rows load. */
import { statSync } from 'node:fs'
import { isAbsolute, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type Package, packageContaining, resolvePackage } from '../install/packages.ts'
import { profileDir } from '../setup/profiles.ts'

export const PATCH_FILE = 'cordis.patch.yml'

export interface Profile {
  name: string
  home: string
  dir: string
}

export function profileNamed(home: string, name: string): Profile {
  return { name, home, dir: profileDir(home, name) }
}

/** In the order that dsh applies them: the home's outranks the profile's. */
export function patchFilesOf({ dir, home }: Profile): [string, string] {
  return [join(dir, PATCH_FILE), join(home, PATCH_FILE)]
}

/** Whether a file serves the home's other profiles too. */
export function isShared(file: string | undefined, profile: Profile): boolean {
  return file !== patchFilesOf(profile)[0]
}

/** The package that a row's `name` loads: a package name resolves from the profile, and a path from `pathBase`. */
export function packageNamed(name: string, profile: Profile, pathBase: string): Package | undefined {
  const path = name.startsWith('file:') ? fileURLToPath(name) : name
  if (!path.startsWith('.') && !isAbsolute(path)) return name ? resolvePackage(name, profile.dir) : undefined
  const file = resolve(pathBase, path)
  // Node does not import a folder.
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? packageContaining(file) : undefined
}
