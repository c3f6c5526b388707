import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { CURRENT_RELEASE, hostFor } from '../src/dsh/hosts.ts'
import { REPO_ROOT } from '../src/paths.ts'
import { runOrThrow } from '../src/process.ts'

describe(`the reproductions on dsh ${CURRENT_RELEASE}`, () => {
  const proposal = ['README.md', 'more-defects.md']
    .map((page) => readFileSync(join(REPO_ROOT, 'upstream-pr', page), 'utf8'))
    .join('')
  async function reproduce(defect, kind) {
    const { command } = await hostFor(CURRENT_RELEASE, kind)
    return runOrThrow(process.execPath, [join(REPO_ROOT, 'upstream-pr/reproduce.ts'), defect, ...command])
  }
  /** The size of a request depends on the scratch folder's path, and pi-ai's output cap on that size. */
  const withoutSizes = (text) => text.replace(/\d+ tokens|(?<=max_tokens )\d{2,3}\b/g, 'N').trim()

  it.each(['call', 'effort', 'window'])('%s ends as the proposal shows', async (defect) => {
    const [, shown] = proposal.match(new RegExp(`\\$ node reproduce\\.ts ${defect}\n…\n([^\`]+)`))
    const output = await reproduce(defect, 'stock')
    expect(withoutSizes(output)).toContain(withoutSizes(shown))
    expect(output.includes('summary request')).toBe(defect !== 'window')
  })

  it('call keeps the task with the patches', async () => {
    expect(await reproduce('call', 'patched')).toMatch(/summary request[^]*It is 7431/)
  })
})
