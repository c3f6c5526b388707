/** Finds a dsh install, and the packages that it loads. */
import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { UserError } from '../errors.ts'
import { commandLine, findOnPath, findOnUsersPath, packageBehind } from './executables.ts'
import { type Package, packageAt, resolvePackage } from './packages.ts'

export const DSH = '@deepseek-ai/dsh'
export const DIR_HELP = "a project or install folder (default: this project's dsh, else the dsh on PATH)"
const SCOPE = '@deepseek-ai/'
const PASS_DIR = `Pass the folder that holds node_modules/${DSH}.`

function dshIn(dir: string): Package | undefined {
  const here = packageAt(dir)
  if (here?.name === DSH) return here
  const installed = ['node_modules', 'lib/node_modules', '.']
    .map((modules) => packageAt(join(dir, modules, DSH)))
    .find(Boolean)
  // A member of a workspace may have its dsh hoisted above it.
  return installed ?? (declaresDsh(here) ? resolvePackage(DSH, dir) : packageBehind(dir, DSH))
}

function declaresDsh(project: Package | undefined): boolean {
  return DSH in { ...project?.manifest.dependencies, ...project?.manifest.devDependencies }
}

function dshOnPath(): Package {
  const executable = findOnPath('dsh')
  if (!executable) throw new UserError(`Found no dsh in this project or on PATH. ${PASS_DIR}`)
  const dsh = packageBehind(executable, DSH)
  if (!dsh) throw new UserError(`Cannot tell which install of ${DSH}, if any, ${executable} starts. ${PASS_DIR}`)
  return dsh
}

/** The dsh in `dir`. With no `dir`: the current project's, else the one on PATH. */
export function findDsh(dir: string | undefined): Package {
  if (dir === undefined) {
    const found = resolvePackage(DSH, process.cwd()) ?? dshIn(process.cwd())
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
  const other = executable && packageBehind(executable, DSH)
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
