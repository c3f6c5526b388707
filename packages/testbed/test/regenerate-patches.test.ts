/** The parts of `patches:regenerate` and of the checkout's install, on copies of the real packages. */
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterEach, beforeEach, describe, expect, test } from 'vitest'
import { patchFiles, pathIn, rememberPatches, removeOutdatedPatches } from '../../../scripts/patched-packages.ts'
import { rewritePatch } from '../../../scripts/rewrite-patches.ts'
import { fingerprint } from '../../cli/src/patching/originals.ts'
import published from '../../cli/src/patching/published.json' with { type: 'json' }
import { OLD_RELEASE, PATCHED_RELEASES, projectDirFor } from '../src/dsh/hosts.ts'

describe.each(PATCHED_RELEASES)('dsh %s', (release) => {
  const patches = patchFiles(release)
  const edits = patches.flatMap((patch) => patch.edits)
  const [main, addOn] = patches.filter(({ packageName }) => packageName.endsWith('pi-ai'))
  let stock, edited

  beforeEach(async () => {
    stock = await projectDirFor(release, 'unpacked')
    const patched = await projectDirFor(release, 'patched')
    edited = mkdtempSync(join(tmpdir(), 'dsh-edited-'))
    for (const { packageName } of patches) {
      cpSync(...[patched, edited].map((dir) => pathIn(dir, { packageName, file: 'lib' })), { recursive: true })
    }
  })
  afterEach(() => rmSync(edited, { recursive: true }))

  function edit(from, to) {
    const path = pathIn(edited, main.edits[0])
    writeFileSync(path, readFileSync(path, 'utf8').replace(from, to))
  }
  const rewritten = (patch) => rewritePatch(patch, patches, { stock, edited })

  test('the patch files and fingerprints are what regenerating gives', () => {
    for (const patch of patches) expect(rewritten(patch)).toBe(readFileSync(patch.path, 'utf8'))
    for (const edit of edits) {
      const recorded = published[`${edit.packageName}@${release}`][edit.file]
      expect(recorded).toBe(fingerprint(readFileSync(pathIn(stock, edit))))
    }
  })

  // The other rules are the same for every release.
  if (release !== OLD_RELEASE) return

  test("an edit goes into the main patch, without the add-on's lines", () => {
    edit('function toolChoiceOptions', '// new\n$&')
    expect(rewritten(main)).toContain('\n+// new\n')
    expect(rewritten(main)).not.toContain('logitBias')
  })

  test("an edit to an add-on's lines goes into the add-on, and is refused for the main patch", () => {
    edit('supportsLogitBias(provider, model) {', '$& // new')
    expect(rewritten(addOn)).toContain('{ // new\n')
    expect(() => rewritten(main)).toThrow(/touch the lines of another of its patches/)
  })

  test('patches are taken out of a project only once they have changed', () => {
    rememberPatches(edited, patches)
    expect(removeOutdatedPatches(edited, patches)).toBe(false)
    expect(removeOutdatedPatches(edited, patches.slice(1))).toBe(true)
    for (const edit of edits) {
      expect(readFileSync(pathIn(edited, edit), 'utf8')).toBe(readFileSync(pathIn(stock, edit), 'utf8'))
    }
  })
})
