/** Real dsh, at the versions of the checkout's lockfile, as each package manager lays it out. */
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { parse, stringify } from 'yaml'
import { REPO_ROOT } from '../paths.ts'
import type { Machine } from './machine.ts'

export const DSH = '@deepseek-ai/dsh'

interface Lockfile {
  overrides: Record<string, string>
  importers: { '.': { devDependencies: Record<string, { specifier: string }> } }
  packages: Record<string, { os?: string[] }>
}

function readYaml<T>(file: string): T {
  return parse(readFileSync(join(REPO_ROOT, file), 'utf8')) as T
}

function writeManifest(project: string, dependencies: Record<string, string | undefined>): void {
  writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, dependencies }))
}

/** Its files are hard links into the real pnpm store: replace one, never write to it. */
export async function pnpmProject(machine: Machine, name: string, settings: object = {}): Promise<string> {
  const project = machine.folder(name)
  const lockfile = readYaml<Lockfile>('pnpm-lock.yaml')
  const dsh = lockfile.importers['.'].devDependencies[DSH]
  const importers = { '.': { dependencies: { [DSH]: dsh } } }
  const storeDir = dirname(readYaml<{ storeDir: string }>('node_modules/.modules.yaml').storeDir)
  const workspace = {
    overrides: lockfile.overrides,
    storeDir,
    strictDepBuilds: false,
    trustLockfile: true,
    ...settings,
  }
  writeManifest(project, { [DSH]: dsh?.specifier })
  writeFileSync(join(project, 'pnpm-lock.yaml'), stringify({ ...lockfile, importers }))
  writeFileSync(join(project, 'pnpm-workspace.yaml'), stringify(workspace))
  await machine.shell('pnpm install --frozen-lockfile', { cwd: project })
  return project
}

export function hoistedProject(machine: Machine, name: string): Promise<string> {
  return pnpmProject(machine, name, { nodeLinker: 'hoisted' })
}

/** dsh and all of its own packages. npm takes minutes to solve their peer ranges, so it is given the solution. */
export function dshPackages(): Record<string, string> {
  const { packages } = readYaml<Lockfile>('pnpm-lock.yaml')
  const own = Object.keys(packages).filter((id) => id.startsWith('@deepseek-ai/') && !packages[id]?.os)
  return Object.fromEntries(own.map((id) => id.split(/(?!^)@/)))
}

/** Sets a folder up for `npm install`, which then takes most of a minute unless the packages are already there. */
export function prepareForNpm(project: string): void {
  writeManifest(project, dshPackages())
  writeFileSync(join(project, '.npmrc'), 'legacy-peer-deps=true\nignore-scripts=true\n')
}

/** A flat tree of packages with no trace of pnpm, for npm to take over. */
export async function flatProject(machine: Machine, name: string): Promise<string> {
  const project = await hoistedProject(machine, name)
  const modules = join(project, 'node_modules')
  for (const entry of readdirSync(modules)) if (entry.startsWith('.')) rmSync(join(modules, entry), { recursive: true })
  for (const file of ['pnpm-lock.yaml', 'pnpm-workspace.yaml']) rmSync(join(project, file))
  prepareForNpm(project)
  return project
}

/** Moves a flat tree into npm's global shape, with everything nested under dsh, and has npm link the command. */
export async function moveToGlobal(machine: Machine, project: string): Promise<string> {
  const dsh = join(machine.prefix, 'lib/node_modules', DSH)
  mkdirSync(dirname(dsh), { recursive: true })
  renameSync(join(project, 'node_modules', DSH), dsh)
  renameSync(join(project, 'node_modules'), join(dsh, 'node_modules'))
  await machine.shell(`npm rebuild --global --ignore-scripts ${DSH}`)
  return dsh
}
