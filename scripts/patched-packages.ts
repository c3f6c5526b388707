/** Keeps the packages in a project's `node_modules` in step with `patches/`. */
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { undoEdits } from '../packages/cli/src/patching/edits.ts'
import { type Edit, type PatchFile, readPatchFiles } from '../packages/cli/src/patching/patch-sets.ts'

export const ROOT: string = join(import.meta.dirname, '..')

export function installedRelease(): string {
  const manifest = readFileSync(join(ROOT, 'node_modules/@deepseek-ai/dsh/package.json'), 'utf8')
  return (JSON.parse(manifest) as { version: string }).version
}

/** The files that patch-package would apply. */
export function patchFiles(release: string): PatchFile[] {
  const files = readPatchFiles(join(ROOT, 'patches', release)).filter(({ path }) => path.endsWith('.patch'))
  if (files.length === 0) throw new Error(`patches/ has no folder for dsh ${release}. See docs/contributing.md.`)
  return files
}

export function pathIn(project: string, { packageName, file }: Pick<Edit, 'packageName' | 'file'>): string {
  return join(project, 'node_modules', packageName, file)
}

/** Never writes through the old file, which may be a hard link into the pnpm store. */
export function replaceFile(path: string, content: Buffer): void {
  rmSync(path)
  writeFileSync(path, content)
}

/** Holds a copy of the patch files that `project` has, so that they can be taken out once they have changed. */
const appliedDir = (project: string): string => join(project, 'node_modules/.cache/patches')

export function rememberPatches(project: string, patches: PatchFile[]): void {
  rmSync(appliedDir(project), { recursive: true, force: true })
  mkdirSync(appliedDir(project), { recursive: true })
  for (const { path } of patches) copyFileSync(path, join(appliedDir(project), basename(path)))
}

/** Takes the remembered patches out of `project` unless they are `patches`, as after a pull. True if it did. */
export function removeOutdatedPatches(project: string, patches: PatchFile[]): boolean {
  const applied = readPatchFiles(appliedDir(project))
  const [had, wanted] = [applied, patches].map((files) => files.flatMap(({ edits }) => edits))
  if (JSON.stringify(had) === JSON.stringify(wanted)) return false
  for (const edit of had?.toReversed() ?? []) {
    const path = pathIn(project, edit)
    if (existsSync(path)) replaceFile(path, undoEdits(readFileSync(path), [edit]))
  }
  return true
}
