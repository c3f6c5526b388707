import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { hostFor, RELEASES } from '../src/dsh/hosts.ts'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { waitFor } from '../src/dsh/web-server.ts'
import { startWeb } from '../src/dsh/web.ts'
import { CASES } from '../src/simulator/cases.ts'
import { refuse, summary } from '../src/simulator/cases/case.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { noteText, showsWholeNote, taskPrompt, writeTaskFiles } from '../src/simulator/task.ts'

const WORDS = [
  '',
  'The model is no longer supported',
  "Invalid 'tools[3].description': string too long. Expected at most 1024, got 1100.",
  'Invalid model: mistral-large-2407',
  'The request is too large to be logged; context size unknown',
  'prompt is too long',
  '输入内容过长或包含敏感内容',
  'Запрос слишком большой',
]
const errors = fc.record({
  status: fc.constantFrom(400, 400, 402, 403, 404, 413, 422, 429, 500, 502, 503),
  words: fc.oneof(fc.constantFrom(...WORDS), fc.constantFrom(...WORDS), fc.string({ unit: 'grapheme' })),
  cause: fc.constantFrom('the route', 'the newest result'),
})
const QUICK_RETRIES = { retryPolicy: { mode: 'normal', maxRetries: 1, backoff: { initialDelayMs: 1 } } }

/** What a session gives up to each error, at its third step. Its first result is long enough for dsh to prune. */
async function givenUp(release, plugins, samples) {
  let [sample, broken] = []
  const error = ({ prompt }) => {
    const holdsNewest = showsWholeNote(prompt, 2)
    broken ||= holdsNewest
    return (sample.cause === 'the route' ? broken : holdsNewest) ? refuse(sample.status, sample.words) : undefined
  }
  // With its delay, a passing fault is not waited out.
  const answerCompaction = (request) => {
    const answer = error(request) ?? summary(request)
    return answer.error?.status >= 429 ? refuse(answer.error.status, `${sample.words} (600 s)`) : answer
  }
  const settings = { release, asShipped: true, contextWindow: 32_768, providerSettings: QUICK_RETRIES }
  using provider = await startProvider({ ...settings, answerMain: error, answerCompaction })
  using sandbox = new Sandbox({ ...settings, baseURL: provider.baseURL, plugins })
  writeTaskFiles(sandbox.cwd, 3)
  writeFileSync(join(sandbox.cwd, 'note-1.txt'), noteText(1, 130))
  await using web = await startWeb(sandbox, await hostFor(release))
  const losses = []
  for (sample of samples) {
    broken = false
    const events = await web.prompt(await web.createSession(), taskPrompt(3))
    expect(broken).toBe(true)
    const pruned = events.filter(({ type }) => type === 'compaction/prune').length
    losses.push({ ...sample, pruned, replaced: compactionsIn(events).filter((each) => each.summary).length })
  }
  return losses
}

test.for(RELEASES)(
  'dsh %s: to an error that size does not cause, the shim gives up what stock dsh does',
  async (release) => {
    const samples = await fc.sample(errors, { seed: 5521, numRuns: 24 })
    const [stock, shim] = await Promise.all([givenUp(release, [], samples), givenUp(release, [shimRow()], samples)])
    expect(shim).toEqual(stock)
  },
)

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
