/**
 * The one copy of the shim in dsh's home. Profiles link to it, so an update reaches them all at once, whatever its
 * version number, and no package manager's cache can serve an older one.
 */
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { messageOf, UserError } from '../errors.ts'

/** The build puts it beside the command. */
const CARRIED = join(import.meta.dirname, 'shim')

export type FolderChange = 'Installed' | 'Updated' | 'Already had'

export function shimFolder(home: string): string {
  return join(home, 'tool-choice-shim')
}

function contentsOf(folder: string): Buffer[] {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
  const paths = files.map(({ parentPath, name }) => join(parentPath, name))
  return paths.sort().map((path) => readFileSync(path))
}

export function writeShimFolder(home: string): FolderChange {
  const folder = shimFolder(home)
  // Copied first, so that a full disk leaves the working shim in place.
  const staging = `${folder}.new`
  try {
    rmSync(staging, { recursive: true, force: true })
    cpSync(CARRIED, staging, { recursive: true })
    renameSync(join(staging, 'manifest.json'), join(staging, 'package.json'))
  } catch (error) {
    throw new UserError(`Cannot write to ${home}: ${messageOf(error)}. Fix that, or set DSH_HOME to dsh's folder.`)
  }
  const before = existsSync(folder) ? contentsOf(folder) : undefined
  rmSync(folder, { recursive: true, force: true })
  renameSync(staging, folder)
  if (before === undefined) return 'Installed'
  return isDeepStrictEqual(before, contentsOf(folder)) ? 'Already had' : 'Updated'
}
