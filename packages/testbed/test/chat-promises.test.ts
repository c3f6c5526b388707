import { describe, expect, test } from 'vitest'
import { CURRENT_RELEASE, OLD_RELEASE } from '../src/dsh/hosts.ts'
import { shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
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
