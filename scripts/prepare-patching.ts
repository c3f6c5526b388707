/** Runs before patch-package: takes outdated patches out of the installed dsh, and makes its packages safe to write to. */
import { copyFileSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { installedRelease, patchFiles, rememberPatches, removeOutdatedPatches, ROOT } from './patched-packages.ts'

/**
 * pnpm hard-links files to its store, and patch-package, like an editor, writes in place: it would change the store
 * and every project that shares it.
 */
function detachFromStore(folder: string): void {
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const file = join(entry.parentPath, entry.name)
    if (!entry.isFile() || statSync(file).nlink === 1) continue
    copyFileSync(file, `${file}.detached`)
    renameSync(`${file}.detached`, file)
  }
}

const patches = patchFiles(installedRelease())
removeOutdatedPatches(ROOT, patches)
rememberPatches(ROOT, patches)

for (const { packageName } of patches) {
  const folder = join(ROOT, 'node_modules', packageName)
  // With this file present, patch-package skips a package without looking at its files.
  rmSync(join(folder, '.patch-package.json'), { force: true })
  detachFromStore(folder)
}
