/**
 * Puts the shim into a profile or takes it out, with the result of `dsh plugin add link:FOLDER` or `remove`. Those are
 * not run, because they change the manifest twice, in pnpm and then in dsh. A kill in between leaves a shim that looks
 * switched off, or a profile that cannot start. On Windows they also split a path at its spaces.
 *
 * Here the manifest changes once and whole, and never names a shim that is not there. Each other step sets a state,
 * whatever it finds, so a second run finishes what a first one began.
 */
import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { mkdir, symlink } from 'node:fs/promises'
import { dirname, join, relative, resolve } from 'node:path'
import { UserError } from '../errors.ts'
import { removePath, writeWhole } from './files.ts'
import { isLocked, lockShim, specifierOf, unlockShim } from './lockfile.ts'
import { dependsOnShim, listsBundle, manifestOf, profileDir, SHIM } from './profiles.ts'
import { shimFolder } from './shim-folder.ts'

function installedShim(home: string, profile: string): string {
  return join(profileDir(home, profile), 'node_modules', SHIM)
}

function isShimFolder(home: string, path: string): boolean {
  return existsSync(path) && existsSync(shimFolder(home)) && realpathSync(path) === realpathSync(shimFolder(home))
}

function hasLink(home: string, profile: string): boolean {
  return isShimFolder(home, installedShim(home, profile))
}

/** Whether `linkShim` has run to its end, or dsh has done the same. */
export function isLinked(home: string, profile: string): boolean {
  const path = manifestOf(home, profile)?.dependencies?.[SHIM]?.replace(/^link:/, '') ?? ''
  return hasLink(home, profile) && isShimFolder(home, resolve(profileDir(home, profile), path))
}

/** Counts what a killed run left, but not a copy that another plugin brought along. */
export function hasTraceOfShim(home: string, profile: string): boolean {
  return dependsOnShim(home, profile) || listsBundle(home, profile) || hasLink(home, profile) || isLocked(home, profile)
}

/** A shim that the user switched off stays off, and one that is on keeps its place among the bundles. */
async function setDependency(home: string, profile: string, specifier: string | undefined): Promise<void> {
  const manifest = manifestOf(home, profile) ?? {}
  let bundles = manifest.dsh?.profile?.bundles ?? []
  if (specifier === undefined) bundles = bundles.filter((name) => name !== SHIM)
  else if (!dependsOnShim(home, profile) && !bundles.includes(SHIM)) bundles = [...bundles, SHIM]
  const changed = {
    ...manifest,
    dependencies: { ...manifest.dependencies, [SHIM]: specifier },
    dsh: { ...manifest.dsh, profile: { ...manifest.dsh?.profile, bundles } },
  }
  await writeWhole(join(profileDir(home, profile), 'package.json'), `${JSON.stringify(changed, null, 2)}\n`)
}

/** dsh's lock holds its process id. We take none, since a kill could leave one that dsh never clears. */
function refuseWhileDshChanges(home: string, profile: string): void {
  const lock = join(profileDir(home, profile), 'package.json.lock')
  const pid = existsSync(lock) ? Number(readFileSync(lock, 'utf8')) : 0
  if (pid > 0 && isRunning(pid)) {
    throw new UserError(
      `dsh (process ${pid}) is changing this profile. Wait for it, or delete ${lock} if that is no dsh.`,
    )
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

export async function linkShim(home: string, profile: string): Promise<void> {
  refuseWhileDshChanges(home, profile)
  const specifier = specifierOf(shimFolder(home))
  await lockShim(home, profile, specifier)
  const modules = dirname(installedShim(home, profile))
  await mkdir(modules, { recursive: true })
  await removePath(installedShim(home, profile))
  // On Windows, a junction is the link that needs no privilege.
  await symlink(
    relative(realpathSync(modules), realpathSync(shimFolder(home))),
    join(realpathSync(modules), SHIM),
    'junction',
  )
  await setDependency(home, profile, specifier)
}

/** For a profile that is linked. Returns whether its lockfile had to change. */
export async function repairLockfile(home: string, profile: string): Promise<boolean> {
  refuseWhileDshChanges(home, profile)
  const specifier = manifestOf(home, profile)?.dependencies?.[SHIM]
  return specifier !== undefined && lockShim(home, profile, specifier)
}

export async function unlinkShim(home: string, profile: string): Promise<void> {
  refuseWhileDshChanges(home, profile)
  await setDependency(home, profile, undefined)
  await removePath(installedShim(home, profile))
  await unlockShim(home, profile)
}
