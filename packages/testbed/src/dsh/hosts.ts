/** The real dsh programs that the testbed runs. */
import { dshEntry, installDir, type InstallKind } from './installs.ts'
import { patchedUnpackedDir, sealedExecutable, unpackedDir, WHEEL_RELEASE } from './wheel.ts'

export const OLD_RELEASE = '0.1.0-rc.8'
export const CURRENT_RELEASE: typeof WHEEL_RELEASE = WHEEL_RELEASE
export type Release = typeof OLD_RELEASE | typeof CURRENT_RELEASE
export const RELEASES: readonly Release[] = [OLD_RELEASE, CURRENT_RELEASE]

/** Of the line that npm installs by default. It has patches and a smoke test, and stays out of the case table. */
export const SMOKE_RELEASE = '0.1.5-rc.1'
export type PatchedRelease = Release | typeof SMOKE_RELEASE
export const PATCHED_RELEASES: readonly PatchedRelease[] = [OLD_RELEASE, SMOKE_RELEASE, CURRENT_RELEASE]

/** `stock` is what users run: on the current release, the sealed executable. `unpacked` is stock as a `node_modules`. */
export type HostKind = InstallKind | 'unpacked'

export interface Host {
  release: Release
  /** The program, and the arguments that come before dsh's own. */
  command: [string, ...string[]]
  /** The folder above its `node_modules`. The sealed executable has none. */
  projectDir?: string
}

/** A host, or the path of any Node script that acts as `dsh`. */
export type Dsh = Host | string

/** The folder above a release's `node_modules`. Callers must not change it. */
export async function projectDirFor(release: PatchedRelease, kind: HostKind): Promise<string> {
  if (release === OLD_RELEASE) return installDir(kind === 'unpacked' ? 'stock' : kind)
  if (kind === 'half-patched') throw new Error(`only dsh ${OLD_RELEASE} has a half-patched host`)
  return kind === 'patched' ? patchedUnpackedDir(release) : unpackedDir(release)
}

/** Fetched or built on first need, and shared between processes. Callers must not change its files. */
export async function hostFor(release: Release, kind: HostKind = 'stock'): Promise<Host> {
  if (release === CURRENT_RELEASE && kind === 'stock') return { release, command: [await sealedExecutable()] }
  const projectDir = await projectDirFor(release, kind)
  return { release, command: [process.execPath, dshEntry(projectDir)], projectDir }
}
