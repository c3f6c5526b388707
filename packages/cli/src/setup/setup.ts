/** `setup`: installs or updates the shim, and adds it to every profile as a bundle. */
import manifest from '../../package.json' with { type: 'json' }
import { dshHome } from '../dsh-home.ts'
import { UserError } from '../errors.ts'
import { isLinked, linkShim, repairLockfile } from './link.ts'
import { findLauncher, type Launcher, makeProfile } from './new-profile.ts'
import { changeEach } from './outcome.ts'
import { BUNDLE_ROW_ID, fileWithClashingRow } from './own-rows.ts'
import { dependsOnShim, DESKTOP, listsBundle, profilesIn } from './profiles.ts'
import { shimFolder, writeShimFolder } from './shim-folder.ts'

/** dsh makes these on first use, so they are covered before they exist. Only a dsh from PyPI surely has the SDK's. */
function shippedProfiles(dsh: Launcher | UserError): string[] {
  if (dsh instanceof UserError) return []
  return ['headless', 'web', ...(dsh.sealed ? ['sdk', 'sdk-minimal'] : [])]
}

async function addTo(profile: string, home: string, dsh: Launcher | UserError): Promise<string> {
  let done = 'has it'
  if (!isLinked(home, profile)) {
    if (profile === DESKTOP)
      throw new UserError(`On the desktop app's plugin page, install this path: ${shimFolder(home)}`)
    const clash = fileWithClashingRow(home, profile)
    if (clash) {
      throw new UserError(
        `${clash} inserts a row with the id ${BUNDLE_ROW_ID}, as the shim's bundle does. Give that row another id, or delete it.`,
      )
    }
    if (!profilesIn(home).includes(profile)) await makeProfile(home, profile, dsh)
    done = dependsOnShim(home, profile) ? 'replaced its own copy' : 'added'
    await linkShim(home, profile)
  } else if (profile !== DESKTOP && (await repairLockfile(home, profile))) {
    done = 'repaired its lockfile'
  }
  if (listsBundle(home, profile)) return done
  throw new UserError("The shim is switched off. Switch it on in dsh's plugin page, or run `remove` first.")
}

/** Returns whether every profile has the shim. */
export async function setUp(dir: string | undefined, named: string[] | undefined): Promise<boolean> {
  const home = dshHome()
  const dsh = findLauncher(dir)
  const profiles = [...new Set(named ?? [...profilesIn(home), ...shippedProfiles(dsh)])].sort()
  if (dsh instanceof UserError) {
    if (profilesIn(home).length === 0) throw dsh
  } else if (dsh.sealed && !process.env.DSH_HOME?.trim()) {
    throw new UserError(
      "A dsh from PyPI has no default home. Set DSH_HOME to the one that you use (the SDK's dsh_home).",
    )
  }

  console.log(`${await writeShimFolder(home)} the shim ${manifest.version} in ${shimFolder(home)}`)
  const left = await changeEach(profiles, (profile) => addTo(profile, home, dsh))
  if (left.length > 0) console.log(`Not set up: ${left.join(', ')}. Do what is said above, then run this again.`)
  if (left.length < profiles.length)
    console.log('Restart dsh to load it. Run this again to update, or for a new profile.')
  return left.length === 0
}
