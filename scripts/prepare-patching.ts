/** Runs before patch-package: picks the patch files for the installed dsh, and makes its packages safe to write to. */
import { copyFileSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { patchFiles, ROOT } from './patched-packages.ts'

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

const patchDir = join(ROOT, 'node_modules/.cache/patches')
rmSync(patchDir, { recursive: true, force: true })
mkdirSync(patchDir, { recursive: true })

for (const { path, packageName } of patchFiles()) {
  const folder = join(ROOT, 'node_modules', packageName)
  copyFileSync(path, join(patchDir, basename(path)))
  // With this record present, patch-package skips a package without looking at its files.
  rmSync(join(folder, '.patch-package.json'), { force: true })
  detachFromStore(folder)
}
