/** Servers that cannot bear a second request, on real dsh. dsh's own retries are off, so any refusal ends the turn. */
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { CURRENT_RELEASE } from '../src/dsh/hosts.ts'
import { shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { SIDE_QUESTION } from '../src/dsh/side-question-plugin.ts'
import { runTask, SETUPS } from '../src/scenario.ts'
import { refuse, summary } from '../src/simulator/cases/case.ts'
import { readNextNote } from '../src/simulator/task.ts'
import { endingOf, isOpen, lostNotes, openReader, savedIn, until, WINDOW } from './reader.ts'
import { SCENARIO_RELEASES } from './releases.ts'

const NO_RETRIES = { providerSettings: { retryPolicy: { mode: 'normal', maxRetries: 0 } } }
const SUMMARY_MS = 2000
const slowSummary = (request) => ({ ...summary(request), after: sleep(SUMMARY_MS) })
const guardRows = async (chat) => (await chat.rows('success')).filter((row) => row.includes('option ahead'))

/** One request at a time. A summary keeps its place to its end, even if the client hangs up. */
async function openOnePlace(release, config, status) {
  const refusal = refuse(status, 'One request at a time')
  let freeAt = 0
  const chat = await openReader(release, {
    ...NO_RETRIES,
    config,
    answerCompaction(request) {
      if (Date.now() < freeAt) return refusal
      freeAt = Date.now() + SUMMARY_MS - 20
      return slowSummary(request)
    },
  })
  chat.model.onMain = () => (Date.now() < freeAt ? refusal : undefined)
  /** Turns of one step, until a summary is under way after one, or the session has been compacted. */
  async function readToSummary() {
    for (;;) {
      const events = await chat.read(1)
      expect(endingOf(events)).toBe('completed')
      await sleep(300)
      if (chat.exchanges.some(isOpen) || savedIn(events).length > 0) return
    }
  }
  return Object.assign(chat, { readToSummary, refusals: () => chat.exchanges.filter(({ answer }) => answer.error) })
}

/** Resolves once a main request has had `answer` beside a summary, and the turn has ended. */
async function failBesideSummary(chat, answer) {
  let failed
  chat.model.onMain = (request) => {
    if (failed === undefined && chat.exchanges.some(isOpen)) failed = request
    return failed && answer(request, failed)
  }
  const events = await chat.read(14)
  return { events, tries: chat.exchanges.filter(({ prompt }) => prompt === failed.prompt).length }
}

describe.each(SCENARIO_RELEASES)('dsh %s', (release) => {
  test.each([
    [{}, 0],
    [{ ahead: true }, 1],
  ])('shared-pool, with %j: both requests end in mid-reply, the summary first', async (config, failures) => {
    let endSummary
    const answerCompaction = (request) => {
      const answer = summary(request)
      const { promise, resolve } = Promise.withResolvers()
      endSummary = () => resolve(Object.assign(answer, { overloaded: true }))
      return Object.assign(answer, { after: Promise.race([promise, sleep(SUMMARY_MS)]) })
    }
    await using chat = await openReader(release, { ...NO_RETRIES, config, answerCompaction })
    chat.model.onMain = () => {
      if (!chat.exchanges.some(isOpen)) return undefined
      endSummary()
      return { text: 'The note says', overloaded: true, after: sleep(300) }
    }
    const events = await chat.read(28)
    expect([endingOf(events), savedIn(events).length]).toEqual(['completed', 2])
    expect(chat.summaries()).toHaveLength(2 + failures)
    expect(await guardRows(chat)).toHaveLength(failures)
    expect(lostNotes(chat.lastMain())).toEqual([])
  })

  test.each([
    [{}, 429, 0],
    [{ ahead: 'between-turns' }, 403, 0],
    [{ ahead: true }, 403, 1],
    [{ ahead: true }, 429, 1],
  ])('place-freed-late, with %j and status %i', async (config, status, refusals) => {
    await using chat = await openOnePlace(release, config, status)
    await chat.readToSummary()
    const events = await chat.read(5)
    expect([endingOf(events), savedIn(events).length, chat.summaries().length]).toEqual(['completed', 1, 1])
    expect(chat.refusals()).toHaveLength(refusals)
    expect(chat.web.stderr().includes('; written ahead')).toBe(config.ahead !== undefined)
  })

  test.each([{}, { ahead: 'between-turns' }])('compact-next-door, with %j', async (config) => {
    await using chat = await openOnePlace(release, config, 403)
    const other = await chat.web.createSession()
    await chat.read(3, other)
    await chat.readToSummary()
    expect(compactionsIn(await chat.web.compact(other)).map(({ error }) => error)).toEqual([undefined])
    expect(chat.refusals()).toEqual([])
  })

  test('blocked-for-ever: a request that goes on failing is sent once more, and the summary is dropped', async () => {
    await using chat = await openReader(release, {
      ...NO_RETRIES,
      config: { ahead: true },
      answerCompaction: () => ({ stall: true }),
    })
    const { events, tries } = await failBesideSummary(chat, () => ({ text: 'The note says', overloaded: true }))
    expect([endingOf(events), tries, chat.exchanges.some(isOpen)]).toEqual(['error', 2, false])
    expect(await chat.run('/compaction')).toContain('No summaries are written ahead on local')
  })
})

test('compact-next-door, with ahead: true, is sent again once the place is free', async () => {
  await using chat = await openOnePlace(CURRENT_RELEASE, { ahead: true }, 429)
  const other = await chat.web.createSession()
  await chat.read(3, other)
  // Each turn is one reply, so the summary starts between turns.
  while (!chat.exchanges.some(isOpen)) await chat.say('word '.repeat(1200)).then(() => sleep(400))
  expect(compactionsIn(await chat.web.compact(other)).map(({ error }) => error)).toEqual([undefined])
  expect(chat.refusals().map(({ kind }) => kind)).toEqual(['compaction'])
})

test('a refused key is not blamed on the summary', async () => {
  await using chat = await openReader(CURRENT_RELEASE, { config: { ahead: true }, answerCompaction: slowSummary })
  await failBesideSummary(chat, () => refuse(401, 'Bad key'))
  await until('the summary', async () => /is ready\./.test(await chat.run('/compaction')))
  expect(await guardRows(chat)).toEqual([])
})

test('a stop ends the wait for a summary between turns', async () => {
  const options = { config: { ahead: 'between-turns' }, answerCompaction: () => ({ stall: true }) }
  await using chat = await openReader(CURRENT_RELEASE, options)
  while (!chat.exchanges.some(isOpen)) await chat.read(1).then(() => sleep(400))
  const sent = chat.exchanges.length
  const turn = chat.read(1)
  await sleep(1500)
  await chat.web.session('cancel', { sessionId: chat.id })
  expect([endingOf(await turn), chat.exchanges.length]).toEqual(['aborted', sent])
  await until('the summary to be dropped', () => !chat.exchanges.some(isOpen))
})

describe.each(SCENARIO_RELEASES)('in a headless run of dsh %s', (release) => {
  const task = { release, steps: 20, answerCompaction: summary, ...WINDOW }

  test('thinking-stays-off: a Qwen model thinks for a summary as it does on stock dsh', async () => {
    const modelSettings = { reasoningEfforts: { off: null, high: 'high' }, compat: { thinkingFormat: 'qwen' } }
    const { exchanges } = await runTask(SETUPS['shim alone'], { ...task, reasoningEffort: 'high', modelSettings })
    const thinking = (kind) =>
      new Set(exchanges.filter((each) => each.kind === kind).map(({ raw }) => raw.enable_thinking))
    expect([thinking('main'), thinking('compaction')]).toEqual([new Set([true]), new Set([false])])
  })

  test("side-question: a plugin's frozen request is not taken for the session's", async () => {
    const neighbour = { id: 'side-question', name: join(import.meta.dirname, '../src/dsh/side-question-plugin.ts') }
    const setup = { install: 'stock', plugins: [shimRow({ ahead: true }), neighbour] }
    const answerMain = ({ prompt }) => (prompt.includes(SIDE_QUESTION) ? readNextNote(prompt) : undefined)
    const { outcome, exchanges, summaryRequests, stderr } = await runTask(setup, { ...task, answerMain })
    expect([outcome, stderr.includes('written ahead')]).toEqual(['kept', true])
    expect(exchanges.filter(({ prompt }) => prompt.includes(SIDE_QUESTION)).length).toBeGreaterThan(15)
    expect(summaryRequests.filter(({ prompt }) => prompt.includes(SIDE_QUESTION))).toEqual([])
  })
})
