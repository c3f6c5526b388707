import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { splitCheckpoint } from 'dsh-tool-choice'
import { expect, test } from 'vitest'
import { hostFor, OLD_RELEASE } from '../src/dsh/hosts.ts'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { startWeb } from '../src/dsh/web.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider, tokensIn } from '../src/simulator/provider.ts'
import { noteText, taskPrompt, writeTaskFiles } from '../src/simulator/task.ts'
import { SCENARIO_RELEASES } from './releases.ts'

const FACT = 'error E4711: computeRoundingDelta gave 0.03 for 订单 88'
const SECRET = 'Zq8vLm2Rw7Xk'
const STEPS = 14

const read = (file_path) => ({ name: 'read', arguments: { file_path } })
const schemaIn = ({ body }) => body.tools.find((tool) => tool.function.name === 'recall_history')
const resultsIn = ({ body }) => body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content)

test.each(SCENARIO_RELEASES)('dsh %s: what is hidden comes back, by the tool and by the command', async (release) => {
  const script = []
  let behaviour = CASES.obedient
  const settings = { release, contextWindow: 24 * 1024 }
  using provider = await startProvider({
    ...settings,
    answerMain: () => script.shift(),
    answerCompaction: (request) => behaviour.answerCompaction(request),
  })
  using sandbox = new Sandbox({ ...settings, baseURL: provider.baseURL, plugins: [shimRow()] })
  writeTaskFiles(sandbox.cwd, STEPS)
  const log = join(sandbox.cwd, 'deploy.log')
  writeFileSync(log, `${noteText(90)}${FACT}\npassword=${SECRET}\n${noteText(91)}`)
  // A preset that has no tools.
  const bare = { id: 'bare', name: '@deepseek-ai/dsh-agent-preset', config: { id: 'bare', plugins: [] } }
  if (release === OLD_RELEASE) sandbox.writeHomeFile('.agent-presets/bare/agent.cordis.yml', '[]')
  else
    sandbox.writeHomeFile(
      'profiles/web/cordis.patch.yml',
      JSON.stringify([{ insert: [bare] }, { id: 'tool-working-directory', disabled: true }]),
    )
  await using web = await startWeb(sandbox, await hostFor(release))
  const id = await web.createSession()

  const mains = () => provider.exchanges.filter(({ kind }) => kind === 'main')
  /** A turn in which the model makes `calls` at once. Resolves to its last request. */
  const turn = async (session, ...calls) => {
    script.push(...(calls.length > 0 ? [{ call: calls }] : []), { text: 'Done.' })
    await web.prompt(session, 'Go on.')
    return mains().at(-1)
  }
  const byTool = async (session, query) =>
    resultsIn(await turn(session, { name: 'recall_history', arguments: { query } })).at(-1)
  const timesInLastRequest = () => mains().at(-1).prompt.split(FACT).length - 1
  const expectRecall = async (beforeNextMessage) => {
    const answer = await byTool(id, 'Rounding')
    expect(answer).toMatch(/turn 1, .* UTC, result of read \(file_path: deploy.log\)/)
    expect(answer).toContain(FACT)
    expect(answer).toContain(`password=${SECRET}`)
    const before = timesInLastRequest()
    expect((await web.command(id, '/compaction recall 订单 E4711')).text).toContain(FACT)
    await beforeNextMessage?.()
    await turn(id)
    await turn(id)
    expect(timesInLastRequest()).toBe(before + 1)
  }
  const lastCheckpoint = async (session = id) =>
    compactionsIn(await web.history(session)).findLast(({ summary }) => summary).summary

  // After a summary.
  await turn(id, read('deploy.log'))
  rmSync(log)
  await web.compact(id)
  await turn(id)
  expect(timesInLastRequest()).toBe(0)
  expect(await lastCheckpoint()).toContain('recall_history')
  await expectRecall()

  // After a model-free checkpoint, which hides the first answers too.
  behaviour = CASES['content-filter']
  await web.prompt(id, taskPrompt(STEPS))
  expect(splitCheckpoint(await lastCheckpoint()).modelFree).toBe(true)
  expect(await lastCheckpoint()).toContain('recall_history finds the rest')
  behaviour = CASES.obedient
  await expectRecall(() => web.restart())

  // After that restart, which came between the command and the next message.
  await expectRecall()
  expect(await byTool(id, 7)).toContain('as a string')
  expect(await web.command(id, '/compaction recall')).toMatchObject({ kind: 'error' })

  // Another session has its own history. A step that is too large is shortened, and stays in reach.
  const other = await web.createSession()
  const notes = Array.from({ length: STEPS }, (_, index) => index + 1)
  const shortened = resultsIn(await turn(other, ...notes.map((note) => read(`note-${note}.txt`))))
  const lost = noteText(1)
    .split('\n')
    .find((line) => !shortened[0].includes(line))
  expect(shortened).toEqual(notes.map(() => expect.stringMatching(/^\[Shortened .* recall_history/)))
  expect(await byTool(other, lost)).toContain(lost)
  expect(await byTool(other, /@\d+:0/.exec(shortened[0])[0])).toContain(lost)
  expect(await byTool(other, 'computeRoundingDelta')).toMatch(/^No line/)

  expect(new Set(mains().map(({ body }) => JSON.stringify(body.tools))).size).toBe(1)
  expect(tokensIn(JSON.stringify(schemaIn(mains()[0])).length)).toBeLessThanOrEqual(120)

  await web.prompt(await web.createSession('bare'), 'Only talk.')
  const talks = provider.exchanges.filter(({ prompt }) => prompt.includes('Only talk.'))
  expect(new Set(talks.map(({ hasTools }) => hasTools))).toEqual(new Set([false]))

  // A row with options outranks the bundle's bare one. The command needs no tool.
  sandbox.setPlugins([shimRow(), { ...shimRow({ recall: false }), id: 'mine' }])
  await web.restart()
  const third = await web.createSession()
  expect(schemaIn(await turn(third, read('note-1.txt'), read('note-2.txt')))).toBeUndefined()
  await web.compact(third)
  expect(await lastCheckpoint(third)).not.toContain('recall_history')
  expect((await web.command(third, `/compaction recall ${lost}`)).text).toContain(lost)

  sandbox.setPlugins([])
  await web.restart()
  expect(resultsIn(await turn(other, read('note-1.txt'))).at(-1)).toContain(lost)
  expect((await turn(id)).prompt).toContain(FACT)
  expect(script).toEqual([])
})
