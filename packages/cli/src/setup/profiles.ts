/** What a profile's folder says of the shim. `status` has the whole answer, from the profile's rows. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { type Manifest, namesIn, packageAt } from '../install/packages.ts'

export const SHIM = 'dsh-tool-choice'
/** Only dsh's desktop app may change this profile, and dsh's command refuses its name. */
export const DESKTOP = 'desktop'

export function profileDir(home: string, profile: string): string {
  return join(home, 'profiles', profile)
}

export function manifestOf(home: string, profile: string): Manifest | undefined {
  return packageAt(profileDir(home, profile))?.manifest
}

export function profilesIn(home: string): string[] {
  return namesIn(join(home, 'profiles')).filter((name) => existsSync(join(profileDir(home, name), 'package.json')))
}

/** From any source, such as a tarball. */
export function dependsOnShim(home: string, profile: string): boolean {
  return SHIM in (manifestOf(home, profile)?.dependencies ?? {})
}

/** dsh's plugin page switches a bundle off by taking it out of this list. */
export function listsBundle(home: string, profile: string): boolean {
  return manifestOf(home, profile)?.dsh?.profile?.bundles?.includes(SHIM) ?? false
}
