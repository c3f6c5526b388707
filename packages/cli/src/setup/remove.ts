/** `remove`: takes the shim out of every profile, however it was added. */
import { dshHome } from '../dsh-home.ts'
import { UserError } from '../errors.ts'
import { removePath } from './files.ts'
import { hasTraceOfShim, unlinkShim } from './link.ts'
import { changeEach } from './outcome.ts'
import { filesWithRows } from './own-rows.ts'
import { dependsOnShim, DESKTOP, profilesIn } from './profiles.ts'
import { shimFolder } from './shim-folder.ts'

/** Returns whether no profile has the shim any more. */
export async function removeShim(): Promise<boolean> {
  const home = dshHome()
  const profiles = profilesIn(home).filter((profile) => hasTraceOfShim(home, profile))
  console.log(profiles.length > 0 ? `Removing the shim from ${home}` : `No profile in ${home} has the shim.`)
  const left = await changeEach(profiles, async (profile) => {
    if (profile === DESKTOP && dependsOnShim(home, profile))
      throw new UserError("Remove it on the desktop app's plugin page.")
    await unlinkShim(home, profile)
    return 'removed'
  })

  // A profile whose bundle is gone may not start, so the folder stays while one may link to it.
  if (left.length === 0) await removePath(shimFolder(home))
  else console.log(`Still in: ${left.join(', ')}. Do what is said above, then run this again.`)
  for (const file of filesWithRows(home)) console.log(`Delete the shim's rows from ${file}, or dsh may not start.`)
  if (left.length < profiles.length) console.log('Restart dsh. Your sessions open as before.')
  return left.length === 0
}
