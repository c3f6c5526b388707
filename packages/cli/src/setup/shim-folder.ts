/**
 * The one copy of the shim in dsh's home. Profiles link to it, so an update reaches them all at once, whatever its
 * version number, and no package manager's cache can serve an older one.
 */
import { join } from 'node:path'
import { messageOf, UserError } from '../errors.ts'
import { filesUnder, removePath, writeWhole } from './files.ts'

/** The build puts it beside the command, with its `package.json` named `manifest.json`. */
const CARRIED = join(import.meta.dirname, 'shim')

export type FolderChange = 'Installed' | 'Updated' | 'Already had'

export function shimFolder(home: string): string {
  return join(home, 'tool-choice-shim')
}

/** File by file, so that a kill or a full disk never leaves the profiles without a shim to load. */
export async function writeShimFolder(home: string): Promise<FolderChange> {
  const folder = shimFolder(home)
  const carried = [...filesUnder(CARRIED)]
  const wanted = new Map(carried.map(([name, content]) => [name === 'manifest.json' ? 'package.json' : name, content]))
  try {
    const present = filesUnder(folder)
    const changed = [...wanted].filter(([name, content]) => !present.get(name)?.equals(content))
    const stale = [...present.keys()].filter((name) => !wanted.has(name))
    for (const [name, content] of changed) await writeWhole(join(folder, name), content)
    for (const name of stale) await removePath(join(folder, name))
    if (present.size === 0) return 'Installed'
    return changed.length + stale.length > 0 ? 'Updated' : 'Already had'
  } catch (error) {
    throw new UserError(`Cannot write to ${home}: ${messageOf(error)}. Fix that, or set DSH_HOME to dsh's folder.`)
  }
}
