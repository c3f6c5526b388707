/** `remove`: takes the shim out of every profile, however it was added. */
import { rmSync } from 'node:fs'
import { dshHome } from '../dsh-home.ts'
import { findLauncher, runPluginCommand } from './dsh-command.ts'
import { changeEach } from './outcome.ts'
import { filesWithRows } from './own-rows.ts'
import { dependsOnShim, profilesIn, SHIM } from './profiles.ts'
import { shimFolder } from './shim-folder.ts'

/** Returns whether no profile has the shim any more. */
export function removeShim(dir: string | undefined): boolean {
  const home = dshHome()
  const dsh = findLauncher(dir)
  const profiles = profilesIn(home).filter((profile) => dependsOnShim(home, profile))
  console.log(profiles.length > 0 ? `Removing the shim from ${home}` : `No profile in ${home} has the shim.`)
  const left = changeEach(profiles, (profile) => {
    const failure = runPluginCommand(dsh, profile, ['remove', SHIM])
    if (failure === undefined) return { done: 'removed' }
    return { left: profile === 'desktop' ? "Remove it on the desktop app's plugin page." : failure }
  })

  // A profile whose bundle is gone may not start, so the folder stays while one may link to it.
  if (left.length === 0) rmSync(shimFolder(home), { recursive: true, force: true })
  else console.log(`Still in: ${left.join(', ')}. Do what is said above, then run this again.`)
  for (const file of filesWithRows(home)) console.log(`Delete the shim's rows from ${file}, or dsh may not start.`)
  if (left.length < profiles.length) console.log('Restart dsh. Your sessions open as before.')
  return left.length === 0
}
