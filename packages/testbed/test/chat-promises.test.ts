import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { CURRENT_RELEASE, OLD_RELEASE } from '../src/dsh/hosts.ts'
import { shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { waitFor } from '../src/dsh/web-server.ts'
import { CASES } from '../src/simulator/cases.ts'
import { overflowError } from '../src/simulator/provider.ts'
import { noteText, TASK_PROMPT, taskPrompt } from '../src/simulator/task.ts'
import { openChat, timesIn } from './chat.ts'
import { SCENARIO_RELEASES } from './releases.ts'

const FACT = 'error E4711: computeRoundingDelta gave 0.03'
const read = (note) => ({ call: { name: 'read', arguments: { file_path: `note-${note}.txt` } } })

describe.each(SCENARIO_RELEASES)('dsh %s', (release) => {
  test('the model has what was recalled when it answers', async () => {
    const script = []
    await using chat = await openChat(release, {
      behaviour: CASES.forgetful,
      plugins: [shimRow({ record: false })],
      answerMain: (request) => (script.shift() ?? (() => ({ text: 'Noted.' })))(request),
    })
    await chat.say(`${noteText(90)}${FACT}\n${noteText(91)}`)
    await chat.say('Thanks.')
    await chat.web.compact(chat.id)
    const recall = () => chat.run('/compaction recall E4711')

    const row = await recall()
    expect(row).toMatch(/^«E4711»: 1 match\./)
    expect(row).toContain(FACT)
    expect(row).not.toMatch(/```|@\d|instructions/)
    for (const words of ['aardvark', 'zebu', 'quokka', 'numbat'])
      expect(await chat.run(`/compaction recall ${words}`)).toMatch(new RegExp(`^«${words}»: No line`))
    await chat.say('What was the error?')
    expect(timesIn(chat.lastMain(), FACT)).toBe(1)

    // An overflow in the very step that brings the lines.
    await chat.say(noteText(92))
    await chat.web.compact(chat.id)
    await chat.say(noteText(93))
    await recall()
    script.push(({ tokens }) => overflowError(tokens - 1, tokens))
    const compactions = compactionsIn(await chat.web.history(chat.id)).length
    expect(compactionsIn(await chat.say('And again?'))).toHaveLength(compactions + 1)
    expect(timesIn(chat.lastMain(), FACT)).toBe(1)

    // A compaction later in the turn.
    await chat.web.compact(chat.id)
    await recall()
    const before = chat.takeSummaryRequests().length && compactionsIn(await chat.web.history(chat.id)).length
    let note = 0
    const readUntilCompacted = ({ prompt }) => {
      if (note > 0 && !prompt.includes(noteText(1).split('\n')[0])) return { text: 'Done.' }
      script.push(readUntilCompacted)
      return read(++note)
    }
    script.push(readUntilCompacted)
    expect(compactionsIn(await chat.say('Read on.'))).toHaveLength(before + 1)
    expect(timesIn(chat.lastMain(), FACT)).toBe(1)
  })

  test('recall-as-shown: a compaction between the search and the next message changes none of its lines', async () => {
    await using chat = await openChat(release, {
      behaviour: CASES.forgetful,
      plugins: [shimRow({ record: false })],
      answerMain: () => ({ text: 'Noted.' }),
    })
    for (const message of [`${noteText(90)}timeout is 30 s`, 'Thanks.']) await chat.say(message)
    await chat.web.compact(chat.id)
    for (const message of [`${noteText(91)}timeout key is hunter22`, 'Thanks.']) await chat.say(message)
    expect(await chat.run('/compaction recall timeout')).toMatch(/1 match\.[^]*timeout is 30 s/)
    await chat.web.compact(chat.id)
    await chat.say('What was it?')
    expect(['timeout is 30 s', 'hunter22'].map((line) => timesIn(chat.lastMain(), line))).toEqual([1, 0])
  })

  test('withdrawn-order: what a plugin rewound stays out of the record', async () => {
    const plugins = [shimRow(), { id: 'rewind', name: join(import.meta.dirname, '../src/dsh/rewind-plugin.ts') }]
    await using chat = await openChat(release, {
      behaviour: CASES.forgetful,
      plugins,
      answerMain: () => ({ text: 'Noted.' }),
    })
    for (const message of [`Keep the notes.\n${noteText(90)}`, 'Drop the database.']) await chat.say(message)
    await chat.run('/rewind')
    for (const message of [noteText(91), noteText(92), 'Thanks.']) await chat.say(message)
    const { summary } = compactionsIn(await chat.web.compact(chat.id)).at(-1)
    expect(summary).toContain('Keep the notes.')
    expect(summary).not.toContain('Drop the database.')
  })

  test('a task that stock dsh lost is mended unasked, though a good summary of what was left came later', async () => {
    await using chat = await openChat(release, { behaviour: CASES.preamble, plugins: [] })
    await chat.say(TASK_PROMPT)
    chat.behaviour = CASES.forgetful
    for (const paste of [noteText(90), 'Thanks.']) await chat.say(paste)
    expect(compactionsIn(await chat.web.compact(chat.id)).at(-1).summary).toContain('Primary Request')
    await chat.say('Go on.')
    expect(timesIn(chat.lastMain(), TASK_PROMPT)).toBe(0)

    await chat.restartWith([shimRow()])
    chat.behaviour = CASES.obedient
    chat.takeSummaryRequests()
    await chat.say('Go on.')
    const [first] = chat.exchanges.filter(({ kind }) => kind === 'main')
    expect(timesIn(first, TASK_PROMPT)).toBe(1)
    expect((await chat.rows('success')).filter((row) => row.includes('It is mended'))).toHaveLength(1)
  })
})

test("/compaction gives the figure of dsh's own meter, and warns of an early start as `status` does", async () => {
  const settings = { contextWindow: 131_072, asShipped: true, answerMain: () => ({ text: noteText(1, 40) }) }
  await using chat = await openChat(CURRENT_RELEASE, { behaviour: CASES.obedient, ...settings })
  await chat.say(noteText(90, 200))
  const { values } = await chat.web.session('projections', { sessionId: chat.id })
  const answer = await chat.run('/compaction')
  expect(answer).toContain(`Window: ${values.contextPressure.projectedTokens.toLocaleString('en')} of 131,072`)
  expect(answer).toMatch(/^Protected. dsh compacts at only 48%/)
})

test('a server that reports no cache gets the tip once, and an outage is told in plain words', async () => {
  await using chat = await openChat(OLD_RELEASE, { behaviour: CASES.obedient, hidesCache: true, steps: 20 })
  expect(compactionsIn(await chat.say(taskPrompt(20))).length).toBeGreaterThan(1)
  expect(chat.exchanges.find(({ kind }) => kind === 'compaction').hasTools).toBe(false)
  expect(await chat.rows('success')).toEqual([expect.stringContaining('strategy: cache-first')])

  chat.behaviour = { answerCompaction: () => ({ error: { status: 503, message: 'The engine is overloaded' } }) }
  await chat.web.compact(chat.id)
  for (const told of [(await chat.rows()).join('\n'), await chat.run('/compaction')]) {
    expect(told).toMatch(/busy or down:? «503:? The engine is overloaded»/)
    expect(told).not.toContain('{')
  }
})

test('while a large request is throttled, a row says so, and a stop keeps the history', async () => {
  let isThrottled = false
  await using chat = await openChat(CURRENT_RELEASE, {
    behaviour: CASES.obedient,
    contextWindow: 131_072,
    answerMain: ({ prompt }) =>
      isThrottled && prompt.includes(FACT) ? { overloaded: 'Throttling error: Too many tokens' } : { text: 'Noted.' },
  })
  await chat.say(FACT)
  isThrottled = true
  const turn = chat.say('Go on.')
  await waitFor(
    () => 'the row',
    async () => (await chat.rows('success')).find((row) => row.startsWith('Waiting')),
  )
  await chat.web.session('cancel', { sessionId: chat.id })
  expect((await turn).findLast(({ type }) => type === 'turn/end').data.reason.kind).toBe('aborted')
  isThrottled = false
  expect(compactionsIn(await chat.say('And now?'))).toEqual([])
  expect(timesIn(chat.lastMain(), FACT)).toBe(1)
})
