import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { dshEntry, installDir } from '../src/dsh/installs.ts'
import { Sandbox } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { startWeb } from '../src/dsh/web.ts'
import { SHIM_DIR, SHIM_ENTRY } from '../src/paths.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { SUMMARY_SIGNATURE, TASK_DONE, TASK_PROMPT, writeTaskFiles } from '../src/simulator/task.ts'

const finalAnswer = (events) => JSON.stringify(events.findLast(({ type }) => type === 'assistant/message'))
const takeSummaryRequests = (provider) => provider.exchanges.splice(0).filter(({ kind }) => kind === 'compaction')

function addExamplePreset(sandbox, name) {
  const folder = join(sandbox.home, '.agent-presets', name)
  cpSync(join(SHIM_DIR, 'examples/preset'), folder, { recursive: true })
  const file = join(folder, 'agent.cordis.yml')
  return (from, to) => writeFileSync(file, readFileSync(file, 'utf8').replace(from, to))
}

test.each(['stock', 'patched'])('%s dsh web: the bundle, the example preset, /compact and removal', async (install) => {
  const entry = dshEntry(await installDir(install))
  using provider = await startProvider(CASES.openai)
  using sandbox = new Sandbox({ baseURL: provider.baseURL })
  writeTaskFiles(sandbox.cwd)
  const plugin = async (...args) => {
    const result = await sandbox.dsh(entry, ['plugin', '--profile', 'web', ...args])
    expect(result.exitCode, result.stderr).toBe(0)
  }
  await plugin('add', `link:${SHIM_DIR}`)
  addExamplePreset(sandbox, 'long-sessions')

  let standard
  {
    await using web = await startWeb(sandbox, entry)
    const example = await web.createSession('long-sessions')
    standard = await web.createSession('standard')

    const exampleEvents = await web.prompt(example, TASK_PROMPT)
    const gated = takeSummaryRequests(provider)
    expect(finalAnswer(exampleEvents)).toContain(TASK_DONE)
    expect(gated.length).toBeGreaterThan(0)
    expect(gated).toHaveLength(compactionsIn(exampleEvents).length)
    for (const request of gated) {
      expect(request.hasTools).toBe(false)
      const results = request.body.messages.at(-2).content.match(/(?<=result of read\n)[^]*?(?=\n@@0 )/g)
      expect(Math.max(...results.map((result) => result.length))).toBeLessThanOrEqual(2000)
    }

    expect(finalAnswer(await web.prompt(standard, TASK_PROMPT))).toContain(TASK_DONE)
    const compactions = compactionsIn(await web.compact(standard))
    const requests = takeSummaryRequests(provider)
    expect(requests).toHaveLength(compactions.length)
    for (const { summary } of compactions) expect(summary).toContain(SUMMARY_SIGNATURE)
    // The example preset's gate and cap do not reach this session.
    for (const request of requests) expect(request.forbidsCalls).toBe(install === 'patched')
    expect(requests[0].prompt).toContain(readFileSync(join(sandbox.cwd, 'note-1.txt'), 'utf8').split('\n')[30])
    expect(web.stderr().match(/^dsh-tool-choice: /gm)).toHaveLength(gated.length + requests.length)
  }

  await plugin('remove', 'dsh-tool-choice')
  await using web = await startWeb(sandbox, entry)
  expect(finalAnswer(await web.prompt(standard, 'Say the code again.'))).toContain(TASK_DONE)
  expect(provider.exchanges.find(({ kind }) => kind === 'main').prompt).toContain(SUMMARY_SIGNATURE)
  expect(web.stderr()).not.toContain('dsh-tool-choice')
})

test('a preset mount serves its own sessions only, and an edit reaches new sessions', async () => {
  using provider = await startProvider(CASES.obedient)
  using sandbox = new Sandbox({ baseURL: provider.baseURL })
  writeTaskFiles(sandbox.cwd)
  const edit = addExamplePreset(sandbox, 'mine')
  edit('name: dsh-tool-choice', `name: ${JSON.stringify(SHIM_ENTRY)}`)
  await using web = await startWeb(sandbox, dshEntry(await installDir('stock')))
  const run = async (sessionId) => {
    const models = compactionsIn(await web.prompt(sessionId, TASK_PROMPT)).map(({ model }) => model)
    const requests = takeSummaryRequests(provider)
    expect(requests.map(({ body }) => body.model)).toEqual(models)
    return { model: models[0], hasTools: requests[0].hasTools }
  }

  const before = await web.createSession('mine')
  edit('strategy: gate', 'reroute: { local/stub: org/other }')
  const after = await web.createSession('mine')
  const switched = await web.createSession('mine')
  await web.rpc('agentPreset.select', { sessionId: switched, agentPreset: 'standard' })

  expect(await run(before)).toEqual({ model: 'stub', hasTools: false })
  expect(await run(after)).toEqual({ model: 'org/other', hasTools: false })
  expect(await run(switched)).toEqual({ model: 'stub', hasTools: true })
})
