/** Works out, for each file that the patches touch or once touched, what it was and what it should be. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Package } from '../install/packages.ts'
import { applyEdits, undoEdits } from './edits.ts'
import { fingerprint, type SavedOriginal, savedOriginals } from './originals.ts'
import type { Edit, PatchSet } from './patch-sets.ts'
import published from './published.json' with { type: 'json' }

/** Fingerprints of files as dsh publishes them, by `NAME@VERSION`. They reveal an edit that no hunk touches. */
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
  const isPublished = (content: Buffer): boolean => expected === undefined || fingerprint(content) === expected
  const kept = saved.find(({ patchedFingerprint }) => patchedFingerprint === fingerprint(current))?.content
  if (kept && isPublished(kept)) return kept
  if (fingerprint(current) === expected || saved.some(({ content }) => content.equals(current))) return current
  if (expected === undefined && saved.length > 0) return undefined
  // Plain patch-package keeps no original.
  const undone = undoEdits(current, edits)
  return isPublished(undone) ? undone : undefined
}

/** Types that nobody has verified are a convenience: where they are absent, edited or do not fit, they stay as they are. */
function asOptional(state: FileState): FileState[] {
  if (!state.original) return []
  return [state.patched ? state : { ...state, patched: state.original, passedOver: true }]
}

export function inspectFiles({ name, version, dir }: Package, patches: PatchSet): FileState[] {
  const edits = patches.edits.filter(({ packageName }) => packageName === name)
  const saved = savedOriginals(dir)
  const isVerified = version === patches.version

  return [...new Set([...edits, ...saved].map(({ file }) => file))].flatMap((file) => {
    const expected = PUBLISHED[`${name}@${version}`]?.[file]
    const ownEdits = edits.filter((edit) => edit.file === file)
    const ownSaved = saved.filter((entry) => entry.file === file)
    const current = existsSync(join(dir, file)) ? readFileSync(join(dir, file)) : undefined
    // In another version, lines that match ours may be dsh's own, and must stay.
    const original = current && originalOf(current, ownSaved, isVerified ? ownEdits : [], expected)
    const state = { packageDir: dir, file, current, original, patched: original && applyEdits(original, ownEdits) }
    if (file.endsWith('.d.ts') && !(isVerified && expected)) return asOptional(state)
    return isVerified && !state.patched ? { ...state, original: undefined } : state
  })
}
