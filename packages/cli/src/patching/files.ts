/** Works out, for each file that the patches touch or once touched, what it was and what it should be. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Package } from '../install/packages.ts'
import { applyEdits, undoEdits } from './edits.ts'
import { fingerprint, type SavedOriginal, savedOriginals } from './originals.ts'
import type { Edit, PatchSet } from './patch-sets.ts'
import published from './published.json' with { type: 'json' }

/** Fingerprints of files as npm serves them, by `NAME@VERSION`. They reveal an edit that no hunk touches. */
const PUBLISHED: Record<string, Record<string, string> | undefined> = published

export interface FileState {
  packageDir: string
  /** From `packageDir`. */
  file: string
  /** Absent if the file is. */
  current?: Buffer
  /** Absent if someone else has changed the file. */
  original?: Buffer
  /** Absent if a hunk does not fit. */
  patched?: Buffer
}

export function pathOf({ packageDir, file }: FileState): string {
  return join(packageDir, file)
}

export function same(a: Buffer | undefined, b: Buffer | undefined): boolean {
  return a !== undefined && b !== undefined && a.equals(b)
}

function originalOf(current: Buffer, saved: SavedOriginal[], edits: Edit[], expected?: string): Buffer | undefined {
  const isPublished = (content: Buffer): boolean => expected === undefined || fingerprint(content) === expected
  const kept = saved.find(({ patchedFingerprint }) => patchedFingerprint === fingerprint(current))?.content
  if (kept && isPublished(kept)) return kept
  if (fingerprint(current) === expected || saved.some(({ content }) => content.equals(current))) return current
  if (expected === undefined && saved.length > 0) return undefined
  // Plain patch-package keeps no original.
  const undone = undoEdits(current, edits)
  return isPublished(undone) ? undone : undefined
}

export function inspectFiles({ name, version, dir }: Package, patches: PatchSet): FileState[] {
  const edits = patches.edits.filter(({ packageName }) => packageName === name)
  const saved = savedOriginals(dir)
  const isVerified = version === patches.version

  return [...new Set([...edits, ...saved].map(({ file }) => file))].map((file) => {
    if (!existsSync(join(dir, file))) return { packageDir: dir, file }
    const current = readFileSync(join(dir, file))
    const ownEdits = edits.filter((edit) => edit.file === file)
    const original = originalOf(
      current,
      saved.filter((entry) => entry.file === file),
      // In another version, lines that match ours may be dsh's own, and must stay.
      isVerified ? ownEdits : [],
      PUBLISHED[`${name}@${version}`]?.[file],
    )
    const patched = original && applyEdits(original, ownEdits)
    return { packageDir: dir, file, current, original: isVerified && !patched ? undefined : original, patched }
  })
}
