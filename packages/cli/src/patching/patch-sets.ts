/**
 * The patch files that the CLI carries. Each folder is named for the dsh version that it was verified on, and serves any
 * release with the same files. 0.1.5-rc.2 should be one: public patches for it start from 0.1.5-rc.1's git blobs of
 * `lib/index.js`, 4ed780e, eff6f1c, e06cf8d and 4474678. See `patches/` in the GitHub repositories
 * Uniterra-Solutions/uniterra, Kunstderfug/dsh-desktop and dataelement/dsh-desktop.
 */
import { readFileSync } from 'node:fs'
import { join, parse } from 'node:path'
import { parsePatch, type StructuredPatch } from 'diff'
import { namesIn } from '../install/packages.ts'

/** What one patch file does to one file. */
export interface Edit {
  packageName: string
  /** From the package's folder. */
  file: string
  diff: StructuredPatch
}

export interface PatchFile {
  path: string
  packageName: string
  /** Applies after its package's main patch, as `+002+logit-bias` does. */
  isAddOn: boolean
  /** The text above the first diff. */
  header: string
  edits: Edit[]
}

export interface PatchSet {
  version: string
  /** In the order in which they apply. */
  edits: Edit[]
}

function readPatchFile(path: string): PatchFile {
  const [scope, name, _version, sequence] = parse(path).name.split('+')
  const packageName = `${scope}/${name}`
  const prefix = `a/node_modules/${packageName}/`
  const [header = '', ...diffs] = readFileSync(path, 'utf8').split(/^(?=diff --git )/m)
  const edits = diffs.flatMap(parsePatch).map((diff) => {
    if (!diff.oldFileName?.startsWith(prefix)) throw new Error(`${path} may only edit existing files of ${packageName}`)
    return { packageName, file: diff.oldFileName.slice(prefix.length), diff }
  })
  return { path, packageName, isAddOn: sequence !== undefined, header, edits }
}

/**
 * One release's, in the order in which they apply. A `.diff` holds types that could not be verified: patch-package passes over that
 * extension, and would fail an install on a hunk that does not fit.
 */
export function readPatchFiles(dir: string): PatchFile[] {
  return namesIn(dir)
    .filter((name) => /\.(?:patch|diff)$/.test(name))
    .map((name) => readPatchFile(join(dir, name)))
    .sort((a, b) => Number(a.isAddOn) - Number(b.isAddOn))
}

/** Newest version first. The build copies the patch files beside this module. */
export function readPatchSets(dir: string = join(import.meta.dirname, 'patches')): PatchSet[] {
  return namesIn(dir)
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((version) => ({ version, edits: readPatchFiles(join(dir, version)).flatMap(({ edits }) => edits) }))
    .filter(({ edits }) => edits.length > 0)
}
