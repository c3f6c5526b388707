/** One `dsh web` process. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Dsh } from './hosts.ts'
import type { Sandbox } from './sandbox.ts'
import { unpackedDir } from './wheel.ts'

export interface WebServer {
  /** As dsh printed it, with its token where it has one. */
  url: string
  cookie: string
  closeStderr(): void
  stop(): Promise<void>
}

const STANDARD_PRESET = 'node_modules/@deepseek-ai/dsh/node_modules/@deepseek-ai/dsh-web-app/presets/standard.patch.yml'

export async function waitFor<Value>(what: () => string, read: () => Promise<Value | undefined>): Promise<Value> {
  for (const deadline = Date.now() + 240_000; Date.now() < deadline; await sleep(150)) {
    const value = await read()
    if (value !== undefined) return value
  }
  throw new Error(`gave up waiting for ${what()}`)
}

/** In the web app each preset mounts its own `compaction-basic`, and a preset's rows can only be replaced whole. */
async function standardPresetOverlay(sandbox: Sandbox): Promise<string[]> {
  if (sandbox.compaction === undefined) return []
  const overlay = readFileSync(join(await unpackedDir(), STANDARD_PRESET), 'utf8')
    .replace('- insert:\n', '')
    .replace(/^( +)name: '@deepseek-ai\/dsh-compaction-basic'$/m, `$&\n$1config: ${JSON.stringify(sandbox.compaction)}`)
  return ['--patch', sandbox.writeHomeFile('standard-preset.yml', overlay)]
}

export async function startServer(sandbox: Sandbox, dsh: Dsh, onStderr: (text: string) => void): Promise<WebServer> {
  const args = ['web', ...(await standardPresetOverlay(sandbox)), '--no-open', '--host', '127.0.0.1', '--port', '0']
  const child = spawn(...sandbox.commandFor(dsh, args), { cwd: sandbox.cwd, env: sandbox.env, timeout: 600_000 })
  const closed = once(child, 'close')
  const output = { stdout: '', stderr: '' }
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text))
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text))
  child.stderr.on('data', onStderr)
  const url = await waitFor(
    () => `dsh web to start: ${output.stderr}`,
    async () => {
      if (child.exitCode !== null) throw new Error(`dsh web exited: ${output.stderr}`)
      return /http:\/\/127\.0\.0\.1:\d+\S*(?=\s)/.exec(output.stdout)?.[0]
    },
  )
  const cookies = url.includes('token=') ? (await fetch(url, { redirect: 'manual' })).headers.getSetCookie() : []
  return {
    url,
    cookie: cookies.map((cookie) => cookie.split(';')[0]).join('; '),
    closeStderr: () => void child.stderr.destroy(),
    async stop() {
      child.kill()
      await closed
    },
  }
}
