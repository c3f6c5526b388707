/**
 * Rewrites the patch files of every release from its edited packages, and writes down the fingerprints of the files that
 * they change. With no arguments, edits go into each package's main patch; name a patch file to put them there instead.
 */
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { basename, join, relative, resolve } from 'node:path'
import { applyEdits } from '../packages/cli/src/patching/edits.ts'
import { fingerprint } from '../packages/cli/src/patching/originals.ts'
import type { PatchFile } from '../packages/cli/src/patching/patch-sets.ts'
import { PATCHED_RELEASES, type PatchedRelease, projectDirFor } from '../packages/testbed/src/dsh/hosts.ts'
import {
  installedRelease,
  patchFiles,
  pathIn,
  rememberPatches,
  removeOutdatedPatches,
  replaceFile,
  ROOT,
} from './patched-packages.ts'
import { type Projects, rewritePatch } from './rewrite-patches.ts'

const PUBLISHED = join(ROOT, 'packages/cli/src/patching/published.json')

/** Applies each hunk that fits, and names the others. */
function applyWhatFits(project: string, { path, edits }: PatchFile): string[] {
  return edits.flatMap((edit) =>
    edit.diff.hunks.flatMap((hunk) => {
      const file = pathIn(project, edit)
      const patched = applyEdits(readFileSync(file), [{ ...edit, diff: { ...edit.diff, hunks: [hunk] } }])
      if (patched) replaceFile(file, patched)
      return patched ? [] : `${basename(path)}: ${edit.file}, line ${hunk.oldStart}`
    }),
  )
}

/** The installed release is edited in the checkout. Any other gets a patched copy of its packages on first need. */
async function projectsFor(release: PatchedRelease, patches: PatchFile[]): Promise<Projects> {
  const stock = await projectDirFor(release, 'unpacked')
  const edited = release === installedRelease() ? ROOT : join(ROOT, 'node_modules/.cache/editable', release)
  for (const { packageName } of patches) {
    const [from = '', to = ''] = [stock, edited].map((project) => join(project, 'node_modules', packageName, 'lib'))
    if (!existsSync(to)) cpSync(from, to, { recursive: true })
  }
  console.log(`dsh ${release}: reading ${relative(ROOT, join(edited, 'node_modules/@deepseek-ai'))}`)
  const misfits = removeOutdatedPatches(edited, patches) ? patches.flatMap((patch) => applyWhatFits(edited, patch)) : []
  rememberPatches(edited, patches)
  if (misfits.length > 0) throw new Error(`Port these hunks there, then run this again:\n  ${misfits.join('\n  ')}`)
  return { stock, edited }
}

function writeIfChanged(path: string, text: string): void {
  if (readFileSync(path, 'utf8') === text) return
  writeFileSync(path, text)
  console.log(`wrote ${relative(ROOT, path)}`)
}

async function regenerate(named: string[]): Promise<void> {
  const unknown = named.find((path) => !PATCHED_RELEASES.flatMap(patchFiles).some((patch) => patch.path === path))
  if (unknown) throw new Error(`${unknown} is not a .patch file in patches/. Create it with its header first.`)
  const isChosen = ({ path, isAddOn }: PatchFile): boolean => (named.length > 0 ? named.includes(path) : !isAddOn)
  const published = JSON.parse(readFileSync(PUBLISHED, 'utf8')) as Record<string, Record<string, string>>

  for (const release of PATCHED_RELEASES) {
    const patches = patchFiles(release)
    if (!patches.some(isChosen)) continue
    const projects = await projectsFor(release, patches)
    const texts = patches.filter(isChosen).map((patch) => [patch.path, rewritePatch(patch, patches, projects)] as const)
    for (const [path, text] of texts) writeIfChanged(path, text)

    const rewritten = patchFiles(release)
    rememberPatches(projects.edited, rewritten)
    for (const edit of rewritten.flatMap(({ edits }) => edits)) {
      const files = (published[`${edit.packageName}@${release}`] ??= {})
      files[edit.file] = fingerprint(readFileSync(pathIn(projects.stock, edit)))
    }
  }
  writeIfChanged(PUBLISHED, `${JSON.stringify(published, undefined, 2)}\n`)
}

await regenerate(process.argv.slice(2).map((path) => resolve(path))).catch((error: Error) => {
  console.error(error.message)
  process.exitCode = 1
})
