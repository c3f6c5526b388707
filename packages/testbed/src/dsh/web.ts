/** Drives `dsh web` of either release through the API that its page uses. */
import { type Dsh, OLD_RELEASE } from './hosts.ts'
import type { Sandbox } from './sandbox.ts'
import type { LogEvent } from './session-log.ts'
import { startServer, waitFor } from './web-server.ts'

export interface CommandResult {
  kind: 'success' | 'error'
  text?: string
}

export interface WebHost extends AsyncDisposable {
  /** The page's address. It changes at a restart. */
  url(): string
  /** Of every process so far. */
  stderr(): string
  /** Stops reading stderr, as a closed terminal or pipe does. */
  closeStderr(): void
  /** A raw call, in the release's own words. */
  rpc<Value>(method: string, payload: object): Promise<Value>
  /** A method of the session service, such as `cancel` or `fork`, on either release. */
  session<Value>(method: string, request: object): Promise<Value>
  createSession(agentPreset?: string): Promise<string>
  history(sessionId: string): Promise<LogEvent[]>
  /** Takes text or content blocks. Resolves to the session's events once the turn has ended. */
  prompt(sessionId: string, content: string | object[]): Promise<LogEvent[]>
  /** Runs a slash command. Resolves to undefined if dsh knows no such command. */
  command(sessionId: string, line: string): Promise<CommandResult | undefined>
  /** Runs `/compact`, and resolves to the session's events. */
  compact(sessionId: string): Promise<LogEvent[]>
  /** Ends the process and starts another on the same home. */
  restart(): Promise<void>
}

type Page = Record<'events' | 'records', { event: LogEvent }[]>

const MAX_MESSAGES = 10_000
const turnsIn = (events: LogEvent[]): number => events.filter(({ type }) => type === 'turn/end').length

export async function startWeb(sandbox: Sandbox, dsh: Dsh): Promise<WebHost> {
  const isOld = sandbox.release === OLD_RELEASE
  let stderr = ''
  const start = (): ReturnType<typeof startServer> => startServer(sandbox, dsh, (text) => (stderr += text))
  let server = await start()

  const rpc = async <Value>(method: string, payload: object): Promise<Value> => {
    const body = JSON.stringify({ type: 'client-request', rpcId: crypto.randomUUID(), method, payload })
    const headers = { 'content-type': 'application/json', cookie: server.cookie }
    const response = await fetch(new URL(`/api/${method}`, server.url), { method: 'POST', headers, body })
    if (!response.ok) throw new Error(`${method} failed: ${response.status} ${await response.text()}`)
    const { result } = (await response.json()) as { result: { ok: boolean; value: Value } }
    if (!result.ok) throw new Error(`${method} failed: ${JSON.stringify(result)}`)
    return result.value
  }
  const session = <Value>(method: string, request: object): Promise<Value> =>
    isOld ? rpc(`session.${method}`, request) : rpc(`session/${method}`, { args: { request } })

  const history = async (sessionId: string): Promise<LogEvent[]> => {
    if (isOld) {
      const { events } = await session<Page>('history', { sessionId, maxMessages: MAX_MESSAGES })
      return events.map(({ event }) => event)
    }
    const { asOfSeq: throughSeq } = await session<{ asOfSeq: number }>('projections', { sessionId })
    const address = { kind: 'session', sessionId }
    const { records } = await session<Page>('page', { address, throughSeq, maxMessages: MAX_MESSAGES })
    return records.map(({ event }) => event)
  }
  const command = async (agentId: string, line: string): Promise<CommandResult | undefined> => {
    const args = { agentId, line, [isOld ? 'images' : 'submittedAttachments']: [] }
    return (await rpc<{ result: CommandResult } | undefined>('commands/execute', { args }))?.result
  }

  return {
    url: () => server.url,
    stderr: () => stderr,
    closeStderr: () => server.closeStderr(),
    rpc,
    session,
    history,
    command,
    async createSession(agentPreset = 'standard') {
      return (await session<{ sessionId: string }>('create', { cwd: sandbox.cwd, agentPreset })).sessionId
    },
    async prompt(sessionId, input) {
      const before = turnsIn(await history(sessionId))
      const content = typeof input === 'string' ? [{ type: 'text', text: input }] : input
      await session('prompt', { sessionId, mode: 'queue', content, ...(!isOld && { requestId: crypto.randomUUID() }) })
      return waitFor(
        () => 'the turn to end',
        () => history(sessionId).then((events) => (turnsIn(events) > before ? events : undefined)),
      )
    },
    async compact(sessionId) {
      await command(sessionId, '/compact')
      return history(sessionId)
    },
    async restart() {
      await server.stop()
      server = await start()
    },
    [Symbol.asyncDispose]: () => server.stop(),
  }
}
