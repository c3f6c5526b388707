/** One session in `dsh web`, on a server that takes time. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { CURRENT_RELEASE, hostFor } from '../../dsh/hosts.ts'
import { type PluginRow, Sandbox } from '../../dsh/sandbox.ts'
import { compactionsIn } from '../../dsh/session-log.ts'
import { startWeb } from '../../dsh/web.ts'
import { sum } from '../../numbers.ts'
import { startProvider } from '../../simulator/provider.ts'
import { serveOnLoopback } from '../../simulator/server.ts'
import { isWholeSummary, taskPrompt } from '../../simulator/task.ts'
import type { Server } from './job.ts'
import { TimedProxy } from './proxy.ts'
import { type Totals, totalsOf } from './totals.ts'
import { filesOf, modelOf, type Workload } from './workload.ts'

export type StartServer = () => Server | Promise<Server>

/** Rejects unless every compaction saved a whole summary. */
export async function measure(startServer: StartServer, workload: Workload, plugins: PluginRow[]): Promise<Totals> {
  const { settings, turns, pauseSeconds } = workload
  await using server = await startServer()
  using provider = await startProvider(modelOf(workload))
  using proxy = new TimedProxy(provider, server)
  using front = await serveOnLoopback((body, response) => proxy.handle(body, response))
  using sandbox = new Sandbox({ ...settings, release: CURRENT_RELEASE, baseURL: `${front.origin}/v1`, plugins })
  for (const [name, text] of filesOf(workload)) writeFileSync(join(sandbox.cwd, name), text)
  await using web = await startWeb(sandbox, await hostFor(CURRENT_RELEASE))
  const sessionId = await web.createSession()

  let steps = 0
  for (const length of turns) {
    const content = [{ type: 'text', text: steps === 0 ? taskPrompt(sum(turns)) : 'Go on.' }]
    proxy.expectRequest()
    // `web.prompt` polls for the whole history, which would slow dsh.
    await web.session('prompt', { sessionId, mode: 'queue', content, requestId: crypto.randomUUID() })
    steps += length
    await proxy.untilStep(steps)
    await proxy.pause(pauseSeconds)
  }

  const compactions = compactionsIn(await web.history(sessionId))
  const failed = compactions.find(({ summary = '' }) => !isWholeSummary(summary))
  if (failed) throw new Error(`a compaction saved no summary: ${failed.error}\n${web.stderr()}`)
  return totalsOf(proxy.jobs, workload.fewestSteps)
}
