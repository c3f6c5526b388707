/**
 * Gives the checkout its own copy of each package that is about to be patched. pnpm hard-links files to its store,
 * and patch-package, like an editor, writes in place: it would change the store and every project that shares it.
 */
import { copyFileSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { patchFiles, ROOT } from './patched-packages.ts'

for (const packageName of new Set(patchFiles().map((patch) => patch.packageName))) {
  // With this record present, patch-package skips a package without looking at its files.
  rmSync(join(ROOT, 'node_modules', packageName, '.patch-package.json'), { force: true })
  const entries = readdirSync(join(ROOT, 'node_modules', packageName), { recursive: true, withFileTypes: true })
  for (const entry of entries) {
    const file = join(entry.parentPath, entry.name)
    if (!entry.isFile() || statSync(file).nlink === 1) continue
    copyFileSync(file, `${file}.unshared`)
    renameSync(`${file}.unshared`, file)
  }
}
