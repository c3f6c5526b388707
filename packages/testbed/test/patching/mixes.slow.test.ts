/** A killed run leaves some packages patched. Between them, these mixes give each patch a stock neighbour. */
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { CURRENT_RELEASE } from '../../src/dsh/hosts.ts'
import { dshEntry } from '../../src/dsh/installs.ts'
import { Sandbox } from '../../src/dsh/sandbox.ts'
import { runTaskIn } from '../../src/scenario.ts'
import { CASES } from '../../src/simulator/cases.ts'
import { startProvider } from '../../src/simulator/provider.ts'
import { wheelInstall } from './support.ts'

const { project, patchedSource, file } = await wheelInstall(CURRENT_RELEASE)

test.each([
  [['compaction-basic', 'llm-deepseek', 'llm-pi-ai'], undefined],
  [['compaction-basic', 'llm'], undefined],
  [['llm', 'llm-deepseek', 'llm-pi-ai'], undefined],
  [['compaction-basic', 'llm', 'llm-pi-ai'], 'none'],
])('dsh compacts with only %j patched', async (mix, toolChoice) => {
  for (const path of mix.map((name) => `dsh-${name}/lib/index.js`)) {
    cpSync(join(patchedSource, '@deepseek-ai', path), file(path))
  }
  using provider = await startProvider(CASES.obedient)
  using sandbox = new Sandbox({ release: CURRENT_RELEASE, baseURL: provider.baseURL })
  const { outcome, summaryRequests } = await runTaskIn(sandbox, dshEntry(project), provider.exchanges)
  expect([outcome, summaryRequests[0].body.tool_choice]).toEqual(['kept', toolChoice])
})
