/** status as it really asks: it starts npm's dsh, or the sealed executable. */
import { existsSync, globSync, readFileSync, rmSync, statSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { OLD_RELEASE, RELEASES } from '../../src/dsh/hosts.ts'
import { GOOD } from './mistakes.ts'
import { HEADLESS, homesFor } from './support.ts'

describe.each(RELEASES)('dsh %s', async (release) => {
  const newHome = await homesFor(release, 'process')
  const isOld = release === OLD_RELEASE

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

  test('banToken needs patches where dsh takes them, and is only a warning where it takes none', async () => {
    using home = await newHome({ files: { [HEADLESS]: '- { id: tool-choice, config: { banToken: <tool_call> } }' } })
    const findings = [{ code: 'setting-ignored', level: isOld ? 'problem' : 'warning' }]
    expect(await home.status()).toMatchObject({ protected: !isOld, findings })
  })

  test('a bundle that is not installed gets the command that installs it', async () => {
    using home = await newHome({})
    rmSync(home.path('profiles/headless/node_modules'), { recursive: true })
    const { findings } = await home.status()
    expect(findings.find(({ code }) => code === 'unreadable').command).toMatch(/ plugin --profile headless install$/)
  })

  test('a profile that dsh would make is checked, and any other name is an error', async () => {
    using home = await newHome({})
    expect((await home.status(isOld ? 'web' : 'sdk-minimal')).codes).toContain('shim-absent')
    await expect(home.status('wbe')).rejects.toThrow(/has no profile "wbe"\. Choose one of: headless, web/)
    await expect(home.status('../..')).rejects.toThrow(/has no profile/)
    expect(existsSync(home.path('profiles/web'))).toBe(false)
  })
})
