import { globSync, readFileSync, statSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { formatStatus } from '../../../cli/src/status/format.ts'
import { RELEASES } from '../../src/dsh/hosts.ts'
import { GOOD, presetAfterUninstall, REPORTED } from './mistakes.ts'
import { HEADLESS, homesFor } from './support.ts'

describe.each(RELEASES)('dsh %s', async (release) => {
  const newHome = await homesFor(release)
  const mistakes = { ...REPORTED, 'a preset row left after an uninstall': presetAfterUninstall(release) }

  test.each(Object.entries(mistakes))('%s is not protected, and status names the line', async (_name, mistake) => {
    using home = await newHome(mistake)
    const report = await home.expectProblem(mistake.says)
    expect(formatStatus(report)).toMatch(/^NOT protected/)
  })

  test('a right setting is protected, and status writes nothing to the home', async () => {
    using home = await newHome({ files: { [HEADLESS]: GOOD } })
    const files = () =>
      globSync(['*', 'profiles/*', 'profiles/*/*'], { cwd: home.sandbox.home }).map((name) => [
        name,
        statSync(home.path(name)).mtimeMs,
      ])
    const before = files()
    const report = await home.status()
    expect(report).toMatchObject({ protected: true, findings: [] })
    expect(readFileSync(report.profiles[0].loadedBy[0], 'utf8')).toContain('name: dsh-tool-choice')
    expect(files()).toEqual(before)
  })
})
