/** `setup`: installs or updates the shim, and adds it to every profile as a bundle. */
import manifest from '../../package.json' with { type: 'json' }
import { dshHome } from '../dsh-home.ts'
import { UserError } from '../errors.ts'
import { findLauncher, type Launcher, runPluginCommand } from './dsh-command.ts'
import { changeEach, type Outcome } from './outcome.ts'
import { BUNDLE_ROW_ID, fileWithClashingRow } from './own-rows.ts'
import { dependsOnShim, linksToShimFolder, listsBundle, profilesIn } from './profiles.ts'
import { shimFolder, writeShimFolder } from './shim-folder.ts'

/** dsh makes these on first use, so they are covered before they exist. Only a dsh from PyPI surely has the SDK's. */
function shippedProfiles(dsh: Launcher | UserError): string[] {
  if (dsh instanceof UserError) return []
  return ['headless', 'web', ...(dsh.sealed ? ['sdk', 'sdk-minimal'] : [])]
}

function addTo(profile: string, home: string, dsh: Launcher | UserError): Outcome {
  let done = 'has it'
  if (!linksToShimFolder(home, profile)) {
    const clash = fileWithClashingRow(home, profile)
    if (clash)
      return {
        left: `${clash} inserts a row with the id ${BUNDLE_ROW_ID}, as the shim's bundle does. Give that row another id, or delete it.`,
      }
    done = dependsOnShim(home, profile) ? 'replaced its own copy' : 'added'
    const failure = runPluginCommand(dsh, profile, ['add', `link:${shimFolder(home)}`])
    const byHand = `On the desktop app's plugin page, install this path: ${shimFolder(home)}`
    if (failure !== undefined) return { left: profile === 'desktop' ? byHand : failure }
  }
  return listsBundle(home, profile)
    ? { done }
    : { left: "The shim is switched off. Switch it on in dsh's plugin page." }
}

/** Returns whether every profile has the shim. */
export function setUp(dir: string | undefined, named: string[] | undefined): boolean {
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

  console.log(`${writeShimFolder(home)} the shim ${manifest.version} in ${shimFolder(home)}`)
  const left = changeEach(profiles, (profile) => addTo(profile, home, dsh))
  if (left.length > 0) console.log(`Not set up: ${left.join(', ')}. Do what is said above, then run this again.`)
  if (left.length < profiles.length)
    console.log('Restart dsh to load it. Run this again to update, or for a new profile.')
  return left.length === 0
}
