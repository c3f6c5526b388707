/** Drives `dsh web` through the API that its page uses. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Sandbox } from './sandbox.ts'
import type { LogEvent } from './session-log.ts'

export interface WebHost extends AsyncDisposable {
  stderr(): string
  rpc<Value>(method: string, payload: object): Promise<Value>
  createSession(agentPreset: string): Promise<string>
  /** Resolves to the session's events once the turn has ended. */
  prompt(sessionId: string, text: string): Promise<LogEvent[]>
  /** Runs `/compact`, and resolves to the session's events. */
  compact(sessionId: string): Promise<LogEvent[]>
}

async function waitFor<Value>(what: () => string, read: () => Promise<Value | undefined>): Promise<Value> {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(100)) {
    const value = await read()
    if (value !== undefined) return value
  }
  throw new Error(`gave up waiting for ${what()}`)
}

export async function startWeb(sandbox: Sandbox, entry: string): Promise<WebHost> {
  const args = [entry, 'web', '--no-open', '--host', '127.0.0.1', '--port', '0']
  const child = spawn(process.execPath, args, { cwd: sandbox.cwd, env: sandbox.env, timeout: 280_000 })
  const closed = once(child, 'close')
  const output = { stdout: '', stderr: '' }
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text))
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text))
  const origin = await waitFor(
    () => `dsh web to start: ${output.stderr}`,
    async () => {
      if (child.exitCode !== null) throw new Error(`dsh web exited: ${output.stderr}`)
      return /http:\/\/127\.0\.0\.1:\d+/.exec(output.stdout)?.[0]
    },
  )

  const rpc = async <Value>(method: string, payload: object): Promise<Value> => {
    const body = JSON.stringify({ type: 'client-request', rpcId: crypto.randomUUID(), method, payload })
    const headers = { 'content-type': 'application/json' }
    const response = await fetch(`${origin}/api/${method}`, { method: 'POST', headers, body })
    const { result } = (await response.json()) as { result: { ok: boolean; value: Value } }
    if (!result.ok) throw new Error(`${method} failed: ${JSON.stringify(result)}`)
    return result.value
  }
  const history = async (sessionId: string): Promise<LogEvent[]> => {
    const page = await rpc<{ events: { event: LogEvent }[] }>('session.history', { sessionId, maxMessages: 1000 })
    return page.events.map(({ event }) => event)
  }
  const turnsIn = (events: LogEvent[]): number => events.filter(({ type }) => type === 'turn/end').length

  return {
    stderr: () => output.stderr,
    rpc,
    async createSession(agentPreset) {
      return (await rpc<{ sessionId: string }>('session.create', { cwd: sandbox.cwd, agentPreset })).sessionId
    },
    async prompt(sessionId, text) {
      const before = turnsIn(await history(sessionId))
      await rpc('session.prompt', { sessionId, mode: 'queue', content: [{ type: 'text', text }] })
      return waitFor(
        () => 'the turn to end',
        () => history(sessionId).then((events) => (turnsIn(events) > before ? events : undefined)),
      )
    },
    async compact(sessionId) {
      await rpc('commands/execute', { args: { agentId: sessionId, line: '/compact', images: [] } })
      return history(sessionId)
    },
    async [Symbol.asyncDispose]() {
      child.kill()
      await closed
    },
  }
}
