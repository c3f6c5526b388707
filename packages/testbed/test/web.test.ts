import { expect, test } from 'vitest'
import { dshEntry, installDir } from '../src/dsh/installs.ts'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { startWeb } from '../src/dsh/web.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { SUMMARY_SIGNATURE, TASK_PROMPT, writeTaskFiles } from '../src/simulator/task.ts'

const takeSummaryRequests = (provider) => provider.exchanges.splice(0).filter(({ kind }) => kind === 'compaction')

test('cancelling a turn stops its compaction, and keeps the history', async () => {
  const asked = Promise.withResolvers()
  using provider = await startProvider({
    answerCompaction: () => {
      asked.resolve()
      return { text: '## Primary Request', hang: true }
    },
  })
  using sandbox = new Sandbox({ baseURL: provider.baseURL, plugins: [shimRow()] })
  writeTaskFiles(sandbox.cwd)
  await using web = await startWeb(sandbox, dshEntry(await installDir('patched')))
  const sessionId = await web.createSession('standard')

  const turn = web.prompt(sessionId, TASK_PROMPT)
  await asked.promise
  await web.rpc('session.cancel', { sessionId })
  expect(compactionsIn(await turn)).toEqual([{ id: expect.any(String), error: 'compaction was cancelled' }])
  expect(takeSummaryRequests(provider)).toHaveLength(1)
})

test('/compact gets a full try in a session whose automatic compaction is paused', async () => {
  let behaviour = CASES.hopeless
  using provider = await startProvider({
    contextWindow: 100_000,
    answerCompaction: (request) => behaviour.answerCompaction(request),
  })
  using sandbox = new Sandbox({ baseURL: provider.baseURL, plugins: [shimRow()] })
  writeTaskFiles(sandbox.cwd)
  await using web = await startWeb(sandbox, dshEntry(await installDir('patched')))
  const session = await web.createSession('standard')

  const automatic = compactionsIn(await web.prompt(session, TASK_PROMPT))
  expect(automatic.filter(({ error }) => error.includes('[paused]')).length).toBeGreaterThan(2)
  expect(takeSummaryRequests(provider).length).toBeLessThanOrEqual(12)

  await web.compact(session)
  expect(takeSummaryRequests(provider)).toHaveLength(4)
  behaviour = CASES['llama-cpp']
  expect(compactionsIn(await web.compact(session)).at(-1).summary).toContain(SUMMARY_SIGNATURE)
})
