import { splitCheckpoint } from 'dsh-tool-choice'
import { expect, test } from 'vitest'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { CASES } from '../src/simulator/cases.ts'
import { readNextNote, summarize, TASK_DONE, taskPrompt } from '../src/simulator/task.ts'
import { openChat } from './chat.ts'
import { SCENARIO_RELEASES } from './releases.ts'

const RANDOM = 'q7Zk2LmX9vB4nR8tY1cW5hJ3pD6sF0gA'
const KEY = `${'sk'}_test_${RANDOM}`
const SETTINGS = `SHARD_KEY=tenant_id for 1${RANDOM}_x-Tb4Rw9Qe`
const STEPS = 30

test.each(SCENARIO_RELEASES)('dsh %s: masking costs the task nothing', async (release) => {
  let answer
  await using chat = await openChat(release, {
    behaviour: CASES.obedient,
    contextWindow: 32_768,
    steps: STEPS,
    answerMain: (request) => answer(request),
  })
  const { web } = chat
  const savedIn = async (id) => compactionsIn(await web.history(id)).flatMap(({ summary }) => summary ?? [])

  // go-on-after-error: the summary holds the task's settings and its key, and a 402 ends the turn.
  const held = `- Use ${SETTINGS}, with PAY_KEY=${KEY}`
  chat.behaviour = { answerCompaction: ({ prompt }) => ({ text: summarize(prompt, undefined, held) }) }
  answer = ({ prompt }) =>
    prompt.includes('<session-record>') ? { error: { status: 402, message: 'No credit' } } : readNextNote(prompt)
  await chat.say(`Use ${SETTINGS}.\nFor every call today use PAY_KEY=${KEY}`)
  const saved = await savedIn(chat.id)
  expect(saved.map((text) => splitCheckpoint(text).record)).toEqual([expect.stringContaining(KEY)])
  answer = () => ({ text: 'Done.' })
  await chat.say('Go on.')
  expect(chat.lastMain().prompt).toContain(held)
  expect(chat.lastMain().prompt).not.toContain('[masked')
  expect(await savedIn(chat.id)).toEqual(saved)

  // key-for-the-day: the next compaction masks the key, and the model gets it back by the mark's address.
  chat.behaviour = CASES.obedient
  await web.compact(chat.id)
  expect(await chat.run('/compaction')).toMatch(/^Protected. Nothing needs doing[^]*1 with a credential masked/)
  await chat.say('Wait.')
  expect(chat.lastMain().prompt).toContain(SETTINGS)
  expect(chat.lastMain().prompt).not.toContain(KEY)
  answer = ({ prompt }) => {
    const query = /PAY_KEY=\[masked[^\]]*recall_history (@[\d.:]+)\]/.exec(prompt)?.[1]
    answer = () => ({ text: 'Paid.' })
    return { call: { name: 'recall_history', arguments: { query } } }
  }
  await chat.say('Pay.')
  expect(chat.lastMain().body.messages.findLast(({ role }) => role === 'tool').content).toContain(`PAY_KEY=${KEY}`)

  // long-credential: the guard holds after a paste of 33,000 characters, with a model that writes only markup.
  const other = await web.createSession()
  chat.behaviour = CASES.hopeless
  answer = () => ({ text: 'Noted.' })
  await web.prompt(other, `LICENCE_SECRET=${RANDOM.repeat(1032)}`)
  answer = () => undefined
  await web.prompt(other, taskPrompt(STEPS))
  const checkpoints = (await savedIn(other)).map(splitCheckpoint)
  expect(new Set(checkpoints.map(({ modelFree }) => modelFree))).toEqual(new Set([true]))
  expect(checkpoints.at(-1).record).toContain('LICENCE_SECRET=[masked')
  expect(chat.lastMain().answer.text).toBe(TASK_DONE)
})
