// @ts-check
/**
 * Bundles a package's JavaScript. An install from a git URL runs this too, so it is plain JavaScript for Node 20, and
 * imports only the root package's `dependencies`.
 */
import { readFileSync, writeFileSync } from 'node:fs'
// On Windows, some Node releases' `cpSync` and `rmSync` fail under a path with letters outside ASCII.
import { cp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { build } from 'rolldown'

const ROOT = join(import.meta.dirname, '..')
const SHIM = join(ROOT, 'packages/shim')
const CLI = join(ROOT, 'packages/cli')

/** @type {(dir: string) => { files: string[], dependencies?: Record<string, string> }} */
const manifestIn = (dir) => JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'))

/** @type {(dir: string, input: Record<string, string>, target: string, dist: string) => Promise<void>} */
async function bundle(dir, input, target, dist) {
  const dependencies = Object.keys(manifestIn(dir).dependencies ?? {})
  await rm(dist, { recursive: true, force: true })
  await build({
    cwd: dir,
    input,
    platform: 'node',
    tsconfig: false,
    transform: { target },
    external: (id) => dependencies.some((name) => `${id}/`.startsWith(`${name}/`)),
    resolve: { alias: { 'dsh-tool-choice': join(SHIM, 'src/index.ts') } },
    // A stray import would otherwise be only a warning here, and a failure on the user's machine.
    onLog: (level, log, report) => report(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log),
    output: { dir: dist },
  })
}

/** @type {(dist: string) => Promise<void>} */
export function buildShim(dist) {
  return bundle(SHIM, { index: 'src/index.ts' }, 'node22', dist)
}

/**
 * The CLI carries the patches, and in `shim/` the plugin that `setup` installs.
 * @type {(dist: string) => Promise<void>}
 */
export async function buildCli(dist) {
  await bundle(CLI, { bin: 'src/bin.ts', probe: 'src/patching/probe.ts' }, 'node20', dist)
  for (const name of ['patches', 'THIRD_PARTY_NOTICES.md'])
    await cp(join(ROOT, name), join(dist, name), { recursive: true })

  await buildShim(join(dist, 'shim/dist'))
  const manifest = manifestIn(SHIM)
  for (const name of manifest.files.filter((name) => name !== 'dist')) {
    await cp(join(SHIM, name), join(dist, 'shim', name), { recursive: true })
  }
  // The copy has no sources to build, and no type declarations.
  const kept = JSON.stringify(manifest, (key, value) => (['scripts', 'types'].includes(key) ? undefined : value), 2)
  // `setup` renames it: tools take a `package.json` inside a package for part of that package.
  writeFileSync(join(dist, 'shim/manifest.json'), `${kept}\n`)
}
