import { expect, test } from 'vitest'
import { hostFor } from '../src/dsh/hosts.ts'
import { Sandbox } from '../src/dsh/sandbox.ts'
import { compactionsIn, readLogEvents, sessionLogFiles } from '../src/dsh/session-log.ts'
import { startWeb } from '../src/dsh/web.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { TASK_DONE, TASK_PROMPT, writeTaskFiles } from '../src/simulator/task.ts'
import { SCENARIO_RELEASES } from './releases.ts'

test.each(SCENARIO_RELEASES)('stock dsh web %s compacts and takes commands', async (release) => {
  using provider = await startProvider(CASES.obedient)
  using sandbox = new Sandbox({ release, baseURL: provider.baseURL, adapter: 'deepseek' })
  writeTaskFiles(sandbox.cwd)
  let compactions
  {
    await using web = await startWeb(sandbox, await hostFor(release))
    const session = await web.createSession()
    const events = await web.prompt(session, TASK_PROMPT)
    expect(JSON.stringify(events)).toContain(TASK_DONE)
    expect(compactionsIn(events)[0].usage.cacheReadTokens).toBeGreaterThan(5000)

    expect(await web.command(session, '/no-such-command')).toBeUndefined()
    expect(await web.command(session, '/compact')).toMatchObject({ kind: 'success' })
    compactions = compactionsIn(await web.history(session))
    expect(compactions).toHaveLength(compactionsIn(events).length + 1)
  }
  expect(compactionsIn(sessionLogFiles(sandbox.home).flatMap(readLogEvents))).toEqual(compactions)
})
