/** Runs patch-package's engine on a private copy of a file, because it writes in place and so through hard links. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { executeEffects } from 'patch-package/dist/patch/apply.js'
import type { Effect } from 'patch-package/dist/patch/parse.js'
import { reversePatch } from 'patch-package/dist/patch/reverse.js'
import { messageOf } from '../errors.ts'

/** Undefined unless every hunk fits. */
export function applyEdits(content: Buffer, edits: Effect[]): Buffer | undefined {
  const staging = mkdtempSync(join(tmpdir(), 'dsh-tool-choice-'))
  const path = join(staging, 'file')
  try {
    writeFileSync(path, content)
    for (const edit of edits) executeEffects([{ ...edit, path }], { dryRun: false, bestEffort: false })
    return readFileSync(path)
  } catch (error) {
    if (messageOf(error).startsWith('Cannot apply hunk')) return undefined
    throw error
  } finally {
    rmSync(staging, { recursive: true })
  }
}

/** Takes out those of `edits` that are present. */
export function undoEdits(content: Buffer, edits: Effect[]): Buffer {
  return reversePatch(edits).reduce((undone, edit) => applyEdits(undone, [edit]) ?? undone, content)
}
