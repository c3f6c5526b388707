import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { afterAll, afterEach, onTestFinished } from 'vitest'
import { findDsh } from '../../../cli/src/install/locate.ts'
import { patch, unpatch } from '../../../cli/src/patching/change.ts'
import { inspect } from '../../../cli/src/patching/inspect.ts'
import { readPatchSets } from '../../../cli/src/patching/patch-sets.ts'
import { OLD_RELEASE, type PatchedRelease, projectDirFor } from '../../src/dsh/hosts.ts'
import { CLI_ENTRY, REPO_ROOT } from '../../src/paths.ts'
import { runOrThrow, runProcess, toolEnvironment } from '../../src/process.ts'
import { codeIn, PACKAGES, rewrite, snapshot } from '../install/support.ts'

export const PATCH_SETS = readPatchSets(join(REPO_ROOT, 'patches'))
const DSH = '@deepseek-ai/dsh'

/** A release's files as they come, and as patch-package or git patches them, which checks the CLI independently. */
async function filesOf(release: PatchedRelease) {
  const source = join(await projectDirFor(release, 'unpacked'), 'node_modules')
  const patchedSource = join(await projectDirFor(release, 'patched'), 'node_modules')
  return { source, patchedSource, stock: snapshot(source), patched: codeIn(patchedSource) }
}

function copyPackages(names: string[], from: string, to: string) {
  for (const name of names) {
    rmSync(join(to, name), { recursive: true, force: true })
    const filter = (path: string) => basename(path) !== 'node_modules'
    cpSync(realpathSync(join(from, name)), join(to, name), { recursive: true, filter })
  }
}

function placesIn(project: string) {
  const modules = join(project, 'node_modules')
  return {
    project,
    modules,
    file: (path: string) => join(modules, '@deepseek-ai', path),
    setVersion(version: string, names = [DSH, ...PACKAGES]) {
      for (const name of names) {
        rewrite(join(modules, name, 'package.json'), (text) => JSON.stringify({ ...JSON.parse(text), version }))
      }
    },
  }
}

/** The four real packages under a dsh that is only a manifest, for one test. The CLI's rules run in this process. */
export async function smallInstall(release: PatchedRelease = OLD_RELEASE, folder = '.') {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'dsh-small-')))
  onTestFinished(() => rmSync(root, { recursive: true }))
  const [files, places] = [await filesOf(release), placesIn(join(root, folder))]
  copyPackages(PACKAGES, files.source, places.modules)
  mkdirSync(places.file('dsh'))
  const dependencies = Object.fromEntries(PACKAGES.map((name) => [name, release]))
  writeFileSync(places.file('dsh/package.json'), JSON.stringify({ name: DSH, version: release, dependencies }))

  const inspection = (sets = PATCH_SETS) => inspect(findDsh(places.project), sets)
  return {
    ...files,
    ...places,
    root,
    inspection,
    states: () => inspection().targets.map(({ state }) => state),
    patch: async (options = {}, sets = PATCH_SETS) => (await patch(inspection(sets), options)).join('\n'),
    unpatch: async (options = {}) => (await unpatch(inspection(), options)).join('\n'),
  }
}

/** A copy of a whole unpacked wheel, which runs, and the built CLI. Its four packages are put back after each test. */
export async function wheelInstall(release: PatchedRelease) {
  const files = await filesOf(release)
  const places = placesIn(realpathSync(mkdtempSync(join(tmpdir(), 'dsh-wheel-'))))
  await runOrThrow('cp', ['-R', files.source, places.modules])
  afterAll(() => rmSync(places.project, { recursive: true }))
  afterEach(() => {
    copyPackages(PACKAGES, files.source, places.modules)
    cpSync(join(files.source, DSH, 'package.json'), places.file('dsh/package.json'))
  })
  const cli = (args: string[], env = {}) =>
    runProcess(process.execPath, [CLI_ENTRY, ...args], { cwd: places.project, env: { ...toolEnvironment(), ...env } })
  return { ...files, ...places, cli }
}

export const appendComment = (text: string) => `${text}// mine\n`
/** Manifests differ once a test has set a version, and only npm's packages have types. */
export const javaScriptIn = (modules: string) => snapshot(modules, (path) => path.endsWith('.js'))
