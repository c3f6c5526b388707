/** Applies hunks in memory. A hunk fits wherever its lines stand unchanged, and takes the place nearest to its own. */
import { applyPatch, reversePatch } from 'diff'
import type { Edit } from './patch-sets.ts'

/** Undefined unless every hunk fits. */
export function applyEdits(content: Buffer, edits: Edit[]): Buffer | undefined {
  let text = content.toString()
  for (const { diff } of edits) {
    const patched = applyPatch(text, diff)
    if (patched === false) return undefined
    text = patched
  }
  return Buffer.from(text)
}

/** Takes out those of `edits` that are present. */
export function undoEdits(content: Buffer, edits: Edit[]): Buffer {
  return edits.reduceRight(
    (undone, edit) => applyEdits(undone, [{ ...edit, diff: reversePatch(edit.diff) }]) ?? undone,
    content,
  )
}
