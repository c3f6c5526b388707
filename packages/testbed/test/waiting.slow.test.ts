import { expect, test } from 'vitest'
import { hostFor, RELEASES } from '../src/dsh/hosts.ts'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { waitFor } from '../src/dsh/web-server.ts'
import { startWeb } from '../src/dsh/web.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { taskPrompt, writeTaskFiles } from '../src/simulator/task.ts'

test.for(RELEASES)('dsh %s: the chat shows a wait, and stopping it keeps the history', async (release) => {
  const settings = { release, ...CASES['retry-after'], adapter: 'deepseek' }
  const busy = { error: { status: 429, message: 'Slow down', retryAfterSeconds: 100 } }
  using provider = await startProvider({ ...settings, answerCompaction: () => busy })
  using sandbox = new Sandbox({ ...settings, baseURL: provider.baseURL, plugins: [shimRow()] })
  writeTaskFiles(sandbox.cwd)
  await using web = await startWeb(sandbox, await hostFor(release))
  const sessionId = await web.createSession()
  const turn = web.prompt(sessionId, taskPrompt(12))
  const findRow = async () => (await web.history(sessionId)).find(({ data }) => data?.text?.startsWith('Waiting'))
  await waitFor(() => 'the row', findRow)
  await web.session('cancel', { sessionId })

  const events = await turn
  expect(events.findLast(({ type }) => type === 'turn/end').data.reason.kind).toBe('aborted')
  expect(compactionsIn(events).map(({ summary }) => summary)).toEqual([undefined])
  expect(provider.exchanges.filter(({ kind }) => kind === 'compaction')).toHaveLength(1)
})
