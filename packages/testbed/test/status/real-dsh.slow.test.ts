/** What status says, held against what a running dsh then does. */
import { cpSync, rmSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { CURRENT_RELEASE, RELEASES } from '../../src/dsh/hosts.ts'
import { startWeb } from '../../src/dsh/web.ts'
import { SHIM_DIR } from '../../src/paths.ts'
import { TASK_DONE, TASK_PROMPT, writeTaskFiles } from '../../src/simulator/task.ts'
import { GOOD, REPORTED } from './mistakes.ts'
import { homesFor, WEB } from './support.ts'

describe.each(RELEASES)('dsh %s', async (release) => {
  const newHome = await homesFor(release, 'process')

  test('dsh itself ignores options in settings.yaml, and takes the row that status prints', async () => {
    using home = await newHome(REPORTED['options in settings.yaml'], true)
    const summarizer = async () => (await home.runTask()).summaryRequests.at(-1)?.body.model
    expect(await summarizer()).toBe('stub')
    // By now the current release has renamed the file.
    home.addRows(await home.status())
    expect((await home.status()).protected).toBe(true)
    expect(await summarizer()).toBe('org/other')
  })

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
    expect((await home.status()).findings).toMatchObject([{ code: 'restart-needed', level: 'warning' }])
    expect((await other.status()).findings).toEqual([])

    await web.restart()
    expect((await home.status()).findings).toEqual([])
  })
})

describe('the row that status prints, on real dsh with no shim', async () => {
  const newHome = await homesFor(CURRENT_RELEASE)

  test.each(['headless', 'web'] as const)('makes %s compact where status says', async (profile) => {
    using home = await newHome({ profile, shim: 'none', asShipped: true, contextWindow: 20_000 }, true)
    /** The sizes of the main requests before the first summary request. */
    const sizesBeforeSummary = async () => {
      home.exchanges.length = 0
      if (profile === 'headless') await home.runTask()
      else {
        writeTaskFiles(home.sandbox.cwd)
        await using web = await startWeb(home.sandbox, home.host)
        await web.prompt(await web.createSession(), TASK_PROMPT)
      }
      const first = home.exchanges.findIndex(({ kind }) => kind === 'compaction')
      return home.exchanges
        .slice(0, first < 0 ? undefined : first)
        .flatMap(({ kind, tokens }) => (kind === 'main' ? tokens : []))
    }

    const before = await home.status()
    expect(before.profiles[0].models[0]).toMatchObject({ dshStartsAt: null, shimStartsAt: null })
    const unaided = await sizesBeforeSummary()
    home.addRows(before)
    const { profiles, codes } = await home.status()
    const { dshStartsAt } = profiles[0].models[0]
    expect(codes).toEqual(['shim-absent'])
    expect(Math.max(...unaided)).toBeGreaterThan(dshStartsAt)

    // The last request below the trigger is followed by a summary request.
    expect(await sizesBeforeSummary()).toHaveLength(unaided.filter((size) => size < dshStartsAt).length)
    expect(JSON.stringify(home.exchanges.at(-1).answer)).toContain(TASK_DONE)
    expect(home.exchanges.filter(({ answer }) => answer.error)).toEqual([])
  })
})
