import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { hostFor, OLD_RELEASE } from '../src/dsh/hosts.ts'
import { Sandbox } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { startWeb } from '../src/dsh/web.ts'
import { SHIM_DIR, SHIM_ENTRY } from '../src/paths.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { TASK_PROMPT, writeTaskFiles } from '../src/simulator/task.ts'

test(`dsh ${OLD_RELEASE}: an edit of a preset reaches new sessions, and a session that leaves the preset leaves the shim`, async () => {
  using provider = await startProvider(CASES.obedient)
  using sandbox = new Sandbox({ baseURL: provider.baseURL })
  writeTaskFiles(sandbox.cwd)
  const [shim, ...rest] = parse(readFileSync(join(SHIM_DIR, 'examples/preset/agent.cordis.yml'), 'utf8'))
  const setOptions = (config) =>
    sandbox.writeHomeFile(
      '.agent-presets/mine/agent.cordis.yml',
      stringify([{ ...shim, name: SHIM_ENTRY, config }, ...rest]),
    )
  setOptions({ strategy: 'gate' })
  await using web = await startWeb(sandbox, await hostFor(OLD_RELEASE))
  const run = async (sessionId) => {
    const models = compactionsIn(await web.prompt(sessionId, TASK_PROMPT)).map(({ model }) => model)
    const requests = provider.exchanges.splice(0).filter(({ kind }) => kind === 'compaction')
    expect(requests.map(({ body }) => body.model)).toEqual(models)
    return { model: models[0], hasTools: requests[0].hasTools }
  }

  const before = await web.createSession('mine')
  setOptions({ strategy: 'gate', reroute: { 'local/stub': 'org/other' } })
  const after = await web.createSession('mine')
  const switched = await web.createSession('mine')
  await web.rpc('agentPreset.select', { sessionId: switched, agentPreset: 'standard' })

  expect(await run(before)).toEqual({ model: 'stub', hasTools: false })
  expect(await run(after)).toEqual({ model: 'org/other', hasTools: false })
  expect(await run(switched)).toEqual({ model: 'stub', hasTools: true })
})
