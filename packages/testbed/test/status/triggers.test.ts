import { describe, expect, test } from 'vitest'
import { formatStatus } from '../../../cli/src/status/format.ts'
import { CURRENT_RELEASE, OLD_RELEASE } from '../../src/dsh/hosts.ts'
import { homesFor } from './support.ts'

describe('where compaction starts', () => {
  test('on the old release, at 80% of any window', async () => {
    using home = await (await homesFor(OLD_RELEASE))({ profile: 'web' })
    const report = await home.status()
    expect(formatStatus(report)).toMatch(/local\/stub +window 262,144 +at 209,715 \(80%\) +in web\n/)
    expect(report.findings).toEqual([])
  })

  test('on the current release, never in a small window: the shim steps in, and the row hands it back to dsh', async () => {
    using home = await (await homesFor(CURRENT_RELEASE))({ contextWindow: 32_768 })
    const report = await home.status()
    expect(formatStatus(report)).toMatch(/local\/stub +window 32,768 +never by dsh; the shim at 26,214 \(80%\)/)
    expect(report).toMatchObject({ protected: true, findings: [{ level: 'note', code: 'never-compacts' }] })

    home.addRows(report)
    const { profiles, findings } = await home.status()
    expect(profiles[0].models[0]).toMatchObject({ route: 'local/stub', dshStartsAt: 26_214, shimStartsAt: null })
    expect(findings).toEqual([])
  })
})
