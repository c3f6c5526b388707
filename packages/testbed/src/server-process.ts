/** A server program that says on stderr where it listens. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'

export interface ServerProcess extends AsyncDisposable {
  origin: string
}

const LISTENING = /listening on (?:http:\/\/)?(127\.0\.0\.1:\d+)/i
const SHOWN_LINES = 20

/** Resolves once it listens on loopback. Dispose to end it. */
export async function startServerProcess(
  program: string,
  args: string[],
  env?: NodeJS.ProcessEnv,
): Promise<ServerProcess> {
  const child = spawn(program, args, { env, stdio: ['ignore', 'ignore', 'pipe'] })
  const closed = once(child, 'close')
  const origin = await new Promise<string>((resolve, reject) => {
    const log: string[] = []
    createInterface(child.stderr).on('line', (line) => {
      log.push(line)
      const host = LISTENING.exec(line)?.[1]
      if (host !== undefined) resolve(`http://${host}`)
    })
    closed.then(() => reject(new Error(`${program} did not start:\n${log.slice(-SHOWN_LINES).join('\n')}`)), reject)
  })
  return {
    origin,
    async [Symbol.asyncDispose]() {
      child.kill()
      await closed
    },
  }
}
