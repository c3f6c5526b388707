/** Places that we must not change. */
import { accessSync, constants, existsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { ancestors } from '../install/packages.ts'

/** With pnpm's global virtual store, projects share whole package folders, and not just files. */
function isInSharedStore(path: string): boolean {
  return ancestors(path).some((dir) => /[/\\]v\d+[/\\]links$/.test(dir) && existsSync(join(dir, '../files')))
}

function isReadOnly(path: string): boolean {
  try {
    accessSync(path, constants.W_OK)
    // Root passes that check, but missing write bits still say what the owner wants.
    return (statSync(path).mode & 0o222) === 0
  } catch {
    return true
  }
}

/** The cause and the fix, or undefined if `path` may be changed. */
export function whyUnwritable(path: string): string | undefined {
  if (isInSharedStore(path)) {
    return (
      `${path} is in pnpm's store, which other projects share. ` +
      'Install dsh with npm, or in a project with `enableGlobalVirtualStore: false` in its pnpm-workspace.yaml.'
    )
  }
  return isReadOnly(path) ? `${path} is read-only. Make it writable, or run this as its owner.` : undefined
}
