import { describe, expect, test } from 'vitest'
import { CURRENT_RELEASE } from '../src/dsh/hosts.ts'
import { shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { CASES } from '../src/simulator/cases.ts'
import { noteText, SUMMARY_SIGNATURE, TASK_DONE, TASK_PROMPT, taskPrompt } from '../src/simulator/task.ts'
import { openChat, timesIn } from './chat.ts'
import { SCENARIO_RELEASES } from './releases.ts'

const answerIn = (events) => JSON.stringify(events.findLast(({ type }) => type === 'assistant/message'))

describe.each(SCENARIO_RELEASES)('dsh %s', (release) => {
  test('the chat tells of a bad option once, and of a model that never summarizes once', async () => {
    const plugins = [shimRow({ quite: true }), { ...shimRow(), id: 'again' }]
    await using chat = await openChat(release, { behaviour: CASES.hopeless, plugins, steps: 20 })
    expect(answerIn(await chat.say(taskPrompt(20)))).toContain(TASK_DONE)
    const rows = await chat.rows()
    expect(rows).toEqual([
      expect.stringMatching(/^Ignored: unknown option "quite"/),
      expect.stringMatching(/^Compaction failed.*To fix it.*\n.*local\/stub.*tool call as text.*no model wrote/),
    ])
    for (const row of rows) expect(row.length).toBeLessThan(240)
    for (const row of rows) expect(chat.lastMain().prompt).not.toContain(row.slice(1, 40))

    chat.takeSummaryRequests()
    expect(compactionsIn(await chat.web.compact(chat.id)).at(-1).summary).toBeUndefined()
    // After failures dsh's own tries get two replies each, but /compact gets every remedy that applies.
    expect(chat.takeSummaryRequests().filter(({ answer }) => !answer.error).length).toBeGreaterThan(2)
    expect((await chat.rows()).slice(2)).toContain(rows[1])
    expect(await chat.run('/compaction')).toMatch(
      /model-free checkpoint[^]*last compaction failed.*tool call as text: «<tool_call>[^]*Ignored: .*quite/,
    )

    chat.behaviour = CASES.obedient
    expect(compactionsIn(await chat.web.compact(chat.id)).at(-1).summary).toContain(SUMMARY_SIGNATURE)
  })

  test('junk is mended once unasked, a restore holds across a restart, and a cut is told', async () => {
    const answerCompaction = (request) =>
      CASES[request.earlierSummarySteps.length === 0 ? 'obedient' : 'preamble'].answerCompaction(request)
    await using chat = await openChat(release, { behaviour: { answerCompaction }, plugins: [] })
    const { web } = chat
    expect(answerIn(await chat.say(TASK_PROMPT))).not.toContain(TASK_DONE)
    chat.behaviour = CASES.forgetful
    const other = await web.createSession()
    await web.prompt(other, `Never touch main. ${taskPrompt(2)}`)
    await web.compact(other)
    const runInOther = async (line) => (await web.command(other, line)).text

    await chat.restartWith([shimRow()])
    chat.behaviour = CASES.obedient
    expect(await chat.run('/compaction')).toMatch(/^Protected.*with your next message[^]*1 junk reply/)
    expect(answerIn(await chat.say('Go on.'))).toContain(TASK_DONE)
    expect(await runInOther('/compaction')).toMatch(
      /run \/compaction restore.\nWindow: [\d,]+ of 16,384 .* starts at 13,107.\nSo far: 1 summary. You waited .* Logged: [1-9]/,
    )
    expect(await runInOther('/compaction restore')).toMatch(/^Restored 1 of your messages\./)
    expect(await runInOther('/compaction restore')).toMatch(/on its way/)

    await chat.restartWith([shimRow()])
    await web.prompt(other, 'Go on.')
    expect(timesIn(chat.lastMain(), 'Never touch main.')).toBe(1)
    expect(await runInOther('/compaction')).toMatch(/^Protected. Nothing needs doing/)
    for (const paste of [noteText(90, 80), noteText(91, 80), 'Thanks.']) await chat.say(paste)
    const events = await web.compact(chat.id)
    const restored = events.filter(({ type, data }) => type === 'user/message' && data.source.form === 'notice')
    expect(restored.map(({ data }) => data.content[0].text)).toEqual([expect.stringContaining(SUMMARY_SIGNATURE)])
    expect(await chat.run('/compaction')).toMatch(/^Protected. 2 of your messages did not fit whole/)
    const told = (await chat.rows('success')).filter((row) => /^(?:An earlier|\d+ of your)/.test(row))
    expect(told).toEqual([expect.stringContaining('It is mended'), expect.stringContaining('did not fit whole')])

    await chat.restartWith([])
    expect(answerIn(await chat.say('Say the code again.'))).toContain(TASK_DONE)
    expect(await chat.run('/compaction')).toBeUndefined()
  })

  test('after the quota has run out, /compact asks the model that the user has picked since', async () => {
    const answerCompaction = (request) =>
      request.body.model === 'stub'
        ? { error: { status: 429, message: 'You exceeded your current quota' } }
        : CASES.obedient.answerCompaction(request)
    await using chat = await openChat(release, { behaviour: { answerCompaction } })
    await chat.say(taskPrompt(2))
    expect(compactionsIn(await chat.web.compact(chat.id)).at(-1).summary).toBeUndefined()
    await chat.web.session('selectModel', { sessionId: chat.id, provider: 'local', model: 'org/other' })
    expect(compactionsIn(await chat.web.compact(chat.id)).at(-1)).toMatchObject({
      model: 'org/other',
      summary: expect.stringContaining(SUMMARY_SIGNATURE),
    })
  })

  test('cancelling a turn stops its compaction, and keeps the history', async () => {
    const asked = Promise.withResolvers()
    const answerCompaction = () => {
      asked.resolve()
      return { text: '## Primary Request', hang: true }
    }
    await using chat = await openChat(release, {
      behaviour: { answerCompaction },
    })
    const turn = chat.say(TASK_PROMPT)
    await asked.promise
    await chat.web.session('cancel', { sessionId: chat.id })
    expect(compactionsIn(await turn)).toEqual([{ id: expect.any(String), error: 'compaction was cancelled' }])
    expect(chat.takeSummaryRequests()).toHaveLength(1)
    expect(await chat.rows()).toEqual([])
  })
})

test('a window that is too small for the trigger is compacted in time, with a tail, and that is said once', async () => {
  const settings = { contextWindow: 32_768, asShipped: true, obeysTinyCaps: true, steps: 40 }
  await using chat = await openChat(CURRENT_RELEASE, { behaviour: CASES.obedient, ...settings })
  const events = await chat.say(taskPrompt(40))
  expect(answerIn(events)).toContain(TASK_DONE)
  expect(events.filter(({ type }) => type === 'assistant/attempt')).toEqual([])
  const [first, second] = events.filter(({ type }) => type === 'compaction/summary')
  const tail = events.filter(
    ({ type, seq }) => type === 'tool/result' && seq < first.seq && !first.data.shadowedSeqs.includes(seq),
  )
  expect(tail.length).toBeGreaterThan(2)
  expect(second).toBeDefined()
  expect(chat.web.stderr().match(/would never compact/g)).toHaveLength(1)
  expect(await chat.run('/compaction')).toContain('starts at 26,214, by the shim')
})
