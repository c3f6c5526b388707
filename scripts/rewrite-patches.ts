/** Works out the text of a release's patch files from an edited copy of its packages. It writes nothing. */
import { globSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { formatPatch, OMIT_HEADERS, structuredPatch } from 'diff'
import { applyEdits, undoEdits } from '../packages/cli/src/patching/edits.ts'
import type { Edit, PatchFile } from '../packages/cli/src/patching/patch-sets.ts'
import { pathIn } from './patched-packages.ts'

export interface Projects {
  stock: string
  edited: string
}

/** Diffs the stock file, plus the patches before `patch`, against the edited one, less those after it. */
function diffOf(file: string, patch: PatchFile, patches: PatchFile[], { stock, edited }: Projects): string {
  const { packageName } = patch
  const editsIn = (files: PatchFile[]): Edit[] =>
    files.flatMap(({ edits }) => edits).filter((edit) => edit.packageName === packageName && edit.file === file)
  const position = patches.indexOf(patch)
  const later = editsIn(patches.slice(position + 1))
  const content = readFileSync(pathIn(edited, { packageName, file }))
  const before = applyEdits(readFileSync(pathIn(stock, { packageName, file })), editsIn(patches.slice(0, position)))
  const after = undoEdits(content, later)
  if (!before || !applyEdits(after, later)?.equals(content)) {
    throw new Error(
      `The edits to ${packageName}/${file} cannot go into ${basename(patch.path)}, because they touch the lines of ` +
        "another of its patches. Name that patch's file instead.",
    )
  }
  if (before.equals(after)) return ''

  const path = `node_modules/${packageName}/${file}`
  const diff = structuredPatch(path, path, before.toString(), after.toString(), undefined, undefined, { context: 2 })
  return `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n${formatPatch(diff, OMIT_HEADERS)}`
}

/** The text that `patch`, one of `patches`, needs for them all to turn the stock package into the edited one. */
export function rewritePatch(patch: PatchFile, patches: PatchFile[], projects: Projects): string {
  const files = globSync('lib/**/*.{js,ts}', { cwd: join(projects.stock, 'node_modules', patch.packageName) }).sort()
  return patch.header + files.map((file) => diffOf(file, patch, patches, projects)).join('')
}
