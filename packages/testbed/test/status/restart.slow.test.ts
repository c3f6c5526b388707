import { cpSync, rmSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { OLD_RELEASE, RELEASES } from '../../src/dsh/hosts.ts'
import { startWeb } from '../../src/dsh/web.ts'
import { SHIM_DIR } from '../../src/paths.ts'
import { GOOD } from './mistakes.ts'
import { homesFor, WEB } from './support.ts'

describe.each(RELEASES)('dsh %s', async (release) => {
  const newHome = await homesFor(release)

  test('a dsh that is older than the shim needs a restart; an edit, or another home, needs none', async () => {
    using home = await newHome({ profile: 'web' })
    using other = await newHome({ profile: 'web' })
    await using web = await startWeb(home.sandbox, home.host)
    home.write({ [WEB]: GOOD })
    expect((await home.status()).findings).toEqual([])

    for (const { path } of [home, other]) {
      const shim = path('profiles/web/node_modules/dsh-tool-choice')
      rmSync(shim)
      for (const name of ['package.json', 'cordis.patch.yml', 'dist'])
        cpSync(`${SHIM_DIR}/${name}`, `${shim}/${name}`, { recursive: true })
    }
    // Elsewhere, status cannot see whether dsh still runs.
    const level = release === OLD_RELEASE && process.platform === 'linux' ? 'problem' : 'warning'
    expect((await home.status()).findings).toMatchObject([{ code: 'restart-needed', level }])
    expect((await other.status()).findings).toEqual([])

    await web.restart()
    expect((await home.status()).findings).toEqual([])
  })
})
