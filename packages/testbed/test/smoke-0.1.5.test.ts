/** The line that npm installs, on the unpacked wheel of 0.1.5-rc.1. */
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { CURRENT_RELEASE, SMOKE_RELEASE } from '../src/dsh/hosts.ts'
import { dshEntry } from '../src/dsh/installs.ts'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn, readLogEvents, sessionLogFiles } from '../src/dsh/session-log.ts'
import { startWeb } from '../src/dsh/web.ts'
import { waitFor } from '../src/dsh/web-server.ts'
import { wheelDir } from '../src/dsh/wheel.ts'
import { installExamples } from '../src/install/doc-examples.ts'
import { CLI_ENTRY } from '../src/paths.ts'
import { runOrThrow } from '../src/process.ts'
import { runTaskIn } from '../src/scenario.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { TASK_DONE, TASK_PROMPT, writeTaskFiles } from '../src/simulator/task.ts'
import { rewrite, snapshot } from './install/support.ts'
import { appendComment, wheelInstall } from './patching/support.ts'

const { project, modules, file, setVersion, cli } = await wheelInstall(SMOKE_RELEASE)
writeFileSync(join(project, 'package.json'), installExamples('Postinstall', 'json')[0])
mkdirSync(join(modules, '.bin'))
writeFileSync(join(modules, '.bin/dsh-tool-choice'), `#!/bin/sh\nexec node "${CLI_ENTRY}" "$@"\n`, { mode: 0o755 })
const postinstall = () => runOrThrow('npm', ['run', 'postinstall'], { cwd: project })

/** This line takes the current release's rows, and the wheel's headless boots only without titles. */
function sandboxFor(baseURL: string, settings = {}, plugins = []) {
  const sandbox = new Sandbox({ release: CURRENT_RELEASE, asShipped: true, baseURL, ...settings })
  sandbox.setPatch([{ id: 'session-title-llm', disabled: true }, { insert: plugins }])
  return sandbox
}

test("under npm's number the postinstall script patches it, and both adapters send none for a summary", async () => {
  setVersion('0.1.5-rc.2')
  expect(await postinstall()).toContain(`are those of dsh ${SMOKE_RELEASE},`)
  for (const adapter of ['pi-ai', 'deepseek']) {
    using provider = await startProvider(CASES.openai)
    using sandbox = sandboxFor(provider.baseURL, { adapter })
    const { outcome, summaryRequests, stderr } = await runTaskIn(sandbox, dshEntry(project), provider.exchanges)
    expect(outcome, stderr).toBe('kept')
    // To keep DeepSeek's cache, `none` there follows only a call.
    const expected = adapter === 'deepseek' ? [undefined, 'none'] : ['none']
    expect(summaryRequests.slice(0, expected.length).map(({ body }) => body.tool_choice)).toEqual(expected)
    expect(summaryRequests.at(-1).body).toMatchObject({ tool_choice: 'none', tools: expect.any(Array) })
  }
})

test('a release that differs is left untouched by the postinstall script, and the shim keeps its task in web', async () => {
  setVersion('0.1.5-rc.9')
  rewrite(file('dsh-llm-deepseek/lib/index.js'), appendComment)
  const before = snapshot(modules)
  expect(await postinstall()).toContain('Nothing was changed. The shim covers this version')
  expect(snapshot(modules)).toEqual(before)

  using provider = await startProvider(CASES.preamble)
  using sandbox = sandboxFor(provider.baseURL, {}, [shimRow()])
  writeTaskFiles(sandbox.cwd)
  await using web = await startWeb(sandbox, dshEntry(project))
  const content = [{ type: 'text', text: TASK_PROMPT }]
  await web.session('prompt', { sessionId: await web.createSession(), requestId: 'task', mode: 'queue', content })
  // `web.prompt` waits through a method that this line lacks.
  const events = await waitFor(web.stderr, async () => {
    const logged = sessionLogFiles(sandbox.home).flatMap(readLogEvents)
    return logged.some(({ type }) => type === 'turn/end') ? logged : undefined
  })
  const checkpoints = compactionsIn(events).flatMap(({ summary }) => summary ?? [])
  expect(checkpoints.length).toBeGreaterThan(0)
  for (const checkpoint of checkpoints) expect(checkpoint).toContain('## Next Step')
  expect(JSON.stringify(provider.exchanges.at(-1).answer)).toContain(TASK_DONE)
})

test.each([
  ['unpacked', project],
  ['sealed', await wheelDir(SMOKE_RELEASE)],
])('status finds the presets of web, %s', async (_kind, dir) => {
  using sandbox = sandboxFor('http://127.0.0.1:9/v1', {}, [shimRow()])
  sandbox.writeHomeFile('.agent-presets/mine/agent.cordis.yml', "- name: '@deepseek-ai/dsh-compaction-basic'")
  const { profiles, findings } = JSON.parse((await cli(['status', '--json', dir], sandbox.env)).stdout)
  expect(findings.filter(({ profile }) => profile)).toEqual([])
  expect(profiles[0].models[0]).toMatchObject({ dshStartsAt: 13_107, presets: ['cordis', 'ptc', 'standard', 'mine'] })
})
