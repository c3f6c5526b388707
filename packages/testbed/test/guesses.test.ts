import { expect, test } from 'vitest'
import { shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { waitFor } from '../src/dsh/web-server.ts'
import { CASES } from '../src/simulator/cases.ts'
import { K } from '../src/simulator/cases/case.ts'
import { openChat } from './chat.ts'
import { SCENARIO_RELEASES } from './releases.ts'

const namesOf = (tools) => tools.map((tool) => (tool.function ?? tool).name)

test.for(SCENARIO_RELEASES)('dsh %s: the tools of a session under way change only at a compaction', async (release) => {
  const script = []
  const settings = { asShipped: true, contextWindow: 128 * K, answerMain: () => script.shift() }
  await using chat = await openChat(release, { ...settings, behaviour: CASES.obedient, plugins: [] })
  const { web } = chat
  let note = 0

  /** A turn of two steps. Both requests must have the same tools, and the log's header must name them. */
  const toolsInTurn = async () => {
    chat.exchanges.length = 0
    script.push({ call: { name: 'read', arguments: { file_path: `note-${++note}.txt` } } }, { text: 'Done.' })
    const events = await chat.say('Read the next note.')
    const sent = chat.exchanges.filter(({ kind }) => kind === 'main').map(({ body }) => body.tools)
    expect.soft(sent).toEqual([sent[0], sent[0]])
    const { header } = events.findLast(({ type }) => type === 'request/header').data
    expect.soft(namesOf(header.tools)).toEqual(namesOf(sent[0]))
    return sent[0]
  }
  const compact = async () => expect(compactionsIn(await web.compact(chat.id)).at(-1).summary).toBeDefined()

  const stockTools = await toolsInTurn()
  await chat.restartWith([shimRow()])
  expect.soft(await toolsInTurn(), 'installed in mid-session').toEqual(stockTools)
  await compact()
  const withRecall = await toolsInTurn()
  expect(namesOf(withRecall).toSorted()).toEqual([...namesOf(stockTools), 'recall_history'].toSorted())

  await web.restart()
  expect.soft(await toolsInTurn(), 'after a restart').toEqual(withRecall)

  chat.sandbox.setPlugins([shimRow({ recall: false })])
  const newSessionLacksRecall = async () => {
    script.push({ text: 'Hello.' })
    await web.prompt(await web.createSession(), 'Hello.')
    return !namesOf(chat.lastMain().body.tools).includes('recall_history') || undefined
  }
  await waitFor(() => 'the edit to apply', newSessionLacksRecall)
  expect.soft(await toolsInTurn(), 'turned off in mid-session').toEqual(withRecall)
  await web.restart()
  expect.soft(await toolsInTurn(), 'turned off, after a restart').toEqual(withRecall)
  await compact()
  expect(await toolsInTurn()).toEqual(stockTools)
})
