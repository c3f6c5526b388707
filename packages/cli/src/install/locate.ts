/** Finds a dsh install, and the packages that it loads. */
import { existsSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { UserError } from '../errors.ts'
import { commandLine } from '../shell.ts'
import { findOnPath, findOnUsersPath, packageBehind } from './executables.ts'
import { type Package, packageAt, resolvePackage } from './packages.ts'
import { sealedBehind, sealedIn, sealedVersion } from './sealed.ts'

export const DSH = '@deepseek-ai/dsh'
export const DIR_HELP =
  "a project, an install folder, a Python environment or a dsh command (default: this project's dsh, else the dsh on PATH)"
const SCOPE = '@deepseek-ai/'
const PASS_DIR = `Pass the folder that holds node_modules/${DSH}, or the Python environment that holds dsh.`

export interface Dsh extends Package {
  /** One executable from PyPI. Its packages are not on disk: `dir` is the executable's folder, and `manifest` is empty. */
  sealed: boolean
  /** The program and first arguments that run this very dsh. */
  command: [string, ...string[]]
}

function fromNpm(found: Package | undefined): Dsh | undefined {
  return found && { ...found, sealed: false, command: [process.execPath, join(found.dir, 'lib/bin.js')] }
}

function fromPyPI(executable: string | undefined): Dsh | undefined {
  if (executable === undefined) return undefined
  const version = sealedVersion(executable)
  return { name: DSH, version, dir: dirname(executable), manifest: {}, sealed: true, command: [executable] }
}

/** The dsh that a command starts, if any. */
export function dshBehind(command: string): Dsh | undefined {
  return fromNpm(packageBehind(command, DSH)) ?? fromPyPI(sealedBehind(command))
}

function dshIn(path: string): Dsh | undefined {
  return fromNpm(packageIn(path)) ?? dshBehind(path) ?? fromPyPI(sealedIn(path))
}

function packageIn(dir: string): Package | undefined {
  const here = packageAt(dir)
  if (here?.name === DSH) return here
  const installed = ['node_modules', 'lib/node_modules', '.']
    .map((modules) => packageAt(join(dir, modules, DSH)))
    .find(Boolean)
  // A member of a workspace may have its dsh hoisted above it.
  return installed ?? (declaresDsh(here) ? resolvePackage(DSH, dir) : undefined)
}

function declaresDsh(project: Package | undefined): boolean {
  return DSH in { ...project?.manifest.dependencies, ...project?.manifest.devDependencies }
}

function dshOnPath(): Dsh {
  const executable = findOnPath('dsh')
  if (!executable) throw new UserError(`Found no dsh in this project or on PATH. ${PASS_DIR}`)
  const dsh = dshBehind(executable)
  if (!dsh) throw new UserError(`Cannot tell which install of ${DSH}, if any, ${executable} starts. ${PASS_DIR}`)
  return dsh
}

/** The dsh in `dir`. With no `dir`: the current project's, else the one on PATH. */
export function findDsh(dir: string | undefined): Dsh {
  if (dir === undefined) {
    const found = fromNpm(resolvePackage(DSH, process.cwd())) ?? dshIn(process.cwd())
    if (found) return found
    // The dsh on PATH is not the one that this project means.
    if (!declaresDsh(packageAt(process.cwd()))) return dshOnPath()
    throw new UserError(`This project depends on ${DSH}, which is not installed. Install its dependencies first.`)
  }
  if (!existsSync(dir)) throw new UserError(`${resolve(dir)} does not exist. ${PASS_DIR}`)
  const dsh = dshIn(resolve(dir))
  if (!dsh) throw new UserError(`Found no dsh in ${resolve(dir)}. ${PASS_DIR}`)
  return dsh
}

/** For a user whose current project has a dsh, and who may mean the one that the `dsh` command starts. */
export function otherDshNote(dsh: Package, dir: string | undefined): string | undefined {
  const executable = dir === undefined ? findOnUsersPath('dsh') : undefined
  const other = executable && dshBehind(executable)
  if (!other || other.dir === dsh.dir) return undefined
  return `This is the current project's dsh. For the one on PATH, add ${commandLine([other.dir])} to the command.`
}

/** Every copy of one of dsh's own packages that dsh reaches. A package manager may install several of one name. */
export function loadedPackages(dsh: Package): Package[] {
  const reached = new Map([[dsh.dir, dsh]])
  for (const { dir, manifest } of reached.values()) {
    for (const name of Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })) {
      const dependency = name.startsWith(SCOPE) ? resolvePackage(name, dir) : undefined
      if (dependency && !reached.has(dependency.dir)) reached.set(dependency.dir, dependency)
    }
  }
  return [...reached.values()]
}
