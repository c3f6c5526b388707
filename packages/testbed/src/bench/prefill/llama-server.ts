/** A real llama-server on loopback. */
import { type ServerProcess, startServerProcess } from '../../server-process.ts'
import { findOnPath, isExecutable } from '../system.ts'

export const NO_LLAMA_SERVER =
  'this benchmark needs llama-server. Install llama.cpp, then put llama-server on PATH or set LLAMA_SERVER to its path.'

export interface LlamaServer extends ServerProcess {
  /** Rejects unless the server answers 200. */
  request: (path: string, body: object) => Promise<string>
}

/** `one` slot holds its last prompt only. By `default`, four slots share the window, and a cache in RAM backs them. */
export type Slots = 'one' | 'default'

export function findLlamaServer(): string | undefined {
  const chosen = process.env.LLAMA_SERVER
  if (!chosen) return findOnPath('llama-server')
  return isExecutable(chosen) ? chosen : undefined
}

export async function startLlamaServer(
  modelPath: string,
  contextWindow: number,
  slots: Slots = 'one',
): Promise<LlamaServer> {
  const program = findLlamaServer()
  if (program === undefined) throw new Error(NO_LLAMA_SERVER)
  const flags = '--host 127.0.0.1 --port 0 --offline --jinja --temp 0 --threads 1 --no-warmup'
  const sizes = ['-c', String(contextWindow), ...(slots === 'one' ? ['-np', '1', '--cache-ram', '0'] : [])]
  const server = await startServerProcess(program, ['-m', modelPath, ...sizes, ...flags.split(' ')])
  return {
    ...server,
    async request(path, body) {
      const response = await fetch(server.origin + path, { method: 'POST', body: JSON.stringify(body) })
      const text = await response.text()
      if (!response.ok) throw new Error(`llama-server answered ${path} with ${response.status}: ${text}`)
      return text
    },
  }
}
