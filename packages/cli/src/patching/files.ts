/** Works out, for each file that the patches touch or once touched, what it was and what it should be. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Package } from '../install/packages.ts'
import { applyEdits, undoEdits } from './edits.ts'
import { fingerprint, type SavedOriginal, savedOriginals } from './originals.ts'
import type { Edit, PatchSet } from './patch-sets.ts'
import published from './published.json' with { type: 'json' }

/** Fingerprints of the files that the patches are verified on, by `NAME@VERSION` of their patch files. */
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
  /** It is another release's file, and not the one that the patches are verified on. */
  differs?: boolean
  /** Its hunks do not fit, and it can do without them. */
  passedOver?: boolean
}

export function pathOf({ packageDir, file }: FileState): string {
  return join(packageDir, file)
}

export function same(a: Buffer | undefined, b: Buffer | undefined): boolean {
  return a !== undefined && b !== undefined && a.equals(b)
}

function originalOf(current: Buffer, saved: SavedOriginal[], edits: Edit[], expected?: string): Buffer | undefined {
  // Plain patch-package keeps no original. In any other file, lines that match ours may be dsh's own, and must stay.
  const undone = undoEdits(current, edits)
  if (fingerprint(undone) === expected) return undone
  if (saved.length === 0 || saved.some(({ content }) => content.equals(current))) return current
  return saved.find(({ patchedFingerprint }) => patchedFingerprint === fingerprint(current))?.content
}

export function inspectFiles({ name, version, dir }: Package, patches: PatchSet): FileState[] {
  const edits = patches.edits.filter(({ packageName }) => packageName === name)
  const saved = savedOriginals(dir)

  return [...new Set([...edits, ...saved].map(({ file }) => file))].flatMap((file): FileState[] => {
    const expected = PUBLISHED[`${name}@${patches.version}`]?.[file]
    const ownEdits = edits.filter((edit) => edit.file === file)
    const ownSaved = saved.filter((entry) => entry.file === file)
    const current = existsSync(join(dir, file)) ? readFileSync(join(dir, file)) : undefined
    const original = current && originalOf(current, ownSaved, ownEdits, expected)
    const patched = original && applyEdits(original, ownEdits)
    const found = { packageDir: dir, file, current }

    // Types are a convenience: where they are absent, edited or do not fit, they stay as they are.
    if (file.endsWith('.d.ts'))
      return original ? [{ ...found, original, patched: patched ?? original, passedOver: !patched }] : []
    if (ownEdits.length === 0 || (original && fingerprint(original) === expected))
      return [{ ...found, original, patched }]
    // The version decides nothing but the words: whether other content is a local edit, or another release.
    const wasVerified = version === patches.version || ownSaved.some(({ content }) => fingerprint(content) === expected)
    return [wasVerified ? found : { ...found, original, patched, differs: true }]
  })
}
