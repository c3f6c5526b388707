import { hostFor } from '../src/dsh/hosts.ts'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { startWeb } from '../src/dsh/web.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { writeTaskFiles } from '../src/simulator/task.ts'

/** A session in `dsh web`. The provider behaves as `behaviour` does at the time. */
export async function openChat(release, { behaviour, plugins = [shimRow()], steps, ...settings }) {
  const stack = new AsyncDisposableStack()
  const chat = { behaviour, [Symbol.asyncDispose]: () => stack.disposeAsync() }
  const provider = stack.use(
    await startProvider({
      ...settings,
      answerCompaction: (request) => chat.behaviour.answerCompaction(request),
    }),
  )
  const sandbox = stack.use(new Sandbox({ release, baseURL: provider.baseURL, plugins, ...settings }))
  writeTaskFiles(sandbox.cwd, steps)
  const web = stack.use(await startWeb(sandbox, await hostFor(release)))
  const id = await web.createSession()
  return Object.assign(chat, {
    web,
    sandbox,
    exchanges: provider.exchanges,
    id,
    say: (text) => web.prompt(id, text),
    run: async (line) => (await web.command(id, line))?.text,
    /** The shim's own rows, which dsh logs as commands. Those in red ended in an error. */
    rows: async (kind = 'error') =>
      (await web.history(id)).flatMap(({ type, data }) =>
        type === 'command/done' && data.kind === kind ? data.text : [],
      ),
    lastMain: () => provider.exchanges.findLast(({ kind }) => kind === 'main'),
    takeSummaryRequests: () => provider.exchanges.splice(0).filter(({ kind }) => kind === 'compaction'),
    async restartWith(rows) {
      sandbox.setPlugins(rows)
      await web.restart()
    },
  })
}

export const timesIn = ({ prompt }, text) => prompt.split(JSON.stringify(text).slice(1, -1)).length - 1
