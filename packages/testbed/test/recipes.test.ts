/** The recipes of docs/options.md as they are written, on a 128k model with a 32k output cap. */
import { expect, test } from 'vitest'
import { CURRENT_RELEASE, hostFor } from '../src/dsh/hosts.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { waitFor } from '../src/dsh/web-server.ts'
import { examplesIn } from '../src/install/doc-examples.ts'
import { SHIM_ENTRY } from '../src/paths.ts'
import { CASES } from '../src/simulator/cases.ts'
import { noteText } from '../src/simulator/task.ts'
import { openChat } from './chat.ts'

const [HEADROOM] = examplesIn('docs/options.md', 'Headroom in dsh', 'yaml')
const WINDOW = 131_072
const SETTINGS = {
  behaviour: CASES.obedient,
  asShipped: true,
  contextWindow: WINDOW,
  modelSettings: { maxTokens: 32_768 },
  answerMain: () => ({ text: 'Noted.' }),
}
const earlyRows = async (chat) => (await chat.rows('success')).filter((row) => row.includes('set headroomTokens'))

test('without a recipe, one row says that dsh compacts early, and names the setting', async () => {
  await using chat = await openChat(CURRENT_RELEASE, SETTINGS)
  for (const message of ['One.', 'Two.']) await chat.say(message)
  expect(await earlyRows(chat)).toEqual([expect.stringContaining('25%')])
})

test.each([
  ['A local server', { hidesCache: true }],
  ['A hosted API', {}],
])('%s: dsh compacts late, on a summary that was written ahead with the tools in place', async (heading, provider) => {
  await using chat = await openChat(CURRENT_RELEASE, { ...SETTINGS, ...provider })
  const [recipe] = examplesIn('docs/options.md', heading, 'yaml')
  chat.sandbox.setPatch(`- insert: [{ id: tool-choice, name: '${SHIM_ENTRY}' }]\n${recipe}`)
  const dump = await chat.sandbox.dsh(await hostFor(CURRENT_RELEASE), ['--profile', 'web', '--dump-config'])
  const [preset] = /^- id: preset-standard\n(?:(?: .*)?\n)+/m.exec(dump.stdout)
  const config = HEADROOM.slice(HEADROOM.indexOf('\n') + 1).trimEnd()
  const edited = preset.replace(
    /^( +)- id: compaction-basic$/m,
    (line, indent) => `${line}\n${config.replace(/^/gm, indent)}`,
  )
  chat.sandbox.writeHomeFile('profiles/web/cordis.patch.yml', edited)
  await chat.web.restart()

  const summaries = () => chat.exchanges.filter(({ kind }) => kind === 'compaction')
  let paste = 0
  await chat.say(noteText(paste++, 300))
  expect(await chat.run('/compaction')).toContain('starts at 90,112')
  while (chat.lastMain().tokens < 0.6 * WINDOW) await chat.say(noteText(paste++, 300))
  await waitFor(
    () => 'a summary written ahead',
    () => summaries()[0]?.isClosed,
  )
  expect(await chat.run('/compaction')).toMatch(/^Protected. Nothing needs doing[^]*No compaction so far/)

  let events = []
  while (compactionsIn(events).length === 0) events = await chat.say(noteText(paste++, 300))
  expect(summaries().map(({ hasTools }) => hasTools)).toEqual([true])
  expect(await earlyRows(chat)).toEqual([])
})
