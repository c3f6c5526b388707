/** What a profile's folder says of the shim. `status` has the whole answer, from the profile's rows. */
import { existsSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { type Manifest, namesIn, packageAt } from '../install/packages.ts'
import { shimFolder } from './shim-folder.ts'

export const SHIM = 'dsh-tool-choice'

function manifestOf(home: string, profile: string): Manifest | undefined {
  return packageAt(join(home, 'profiles', profile))?.manifest
}

export function profilesIn(home: string): string[] {
  return namesIn(join(home, 'profiles')).filter((name) => existsSync(join(home, 'profiles', name, 'package.json')))
}

/** From any source, such as a tarball. */
export function dependsOnShim(home: string, profile: string): boolean {
  return SHIM in (manifestOf(home, profile)?.dependencies ?? {})
}

export function linksToShimFolder(home: string, profile: string): boolean {
  const link = join(home, 'profiles', profile, 'node_modules', SHIM)
  return dependsOnShim(home, profile) && existsSync(link) && realpathSync(link) === realpathSync(shimFolder(home))
}

/** dsh's plugin page switches a bundle off by taking it out of this list. */
export function listsBundle(home: string, profile: string): boolean {
  return manifestOf(home, profile)?.dsh?.profile?.bundles?.includes(SHIM) ?? false
}
