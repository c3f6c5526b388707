/** A real llama-server on loopback. */
import { type ServerProcess, startServerProcess } from '../../server-process.ts'
import { findOnPath, isExecutable } from '../system.ts'

export const NO_LLAMA_SERVER =
  'this benchmark needs llama-server. Install llama.cpp, then put llama-server on PATH or set LLAMA_SERVER to its path.'

export interface LlamaServer extends ServerProcess {
  /** Rejects unless the server answers 200. */
  request: (path: string, body: object) => Promise<string>
}

export function findLlamaServer(): string | undefined {
  const chosen = process.env.LLAMA_SERVER
  if (!chosen) return findOnPath('llama-server')
  return isExecutable(chosen) ? chosen : undefined
}

/** No cache in RAM: each slot holds its last prompt only. */
export async function startLlamaServer(
  modelPath: string,
  contextWindow: number,
  slots: number = 1,
): Promise<LlamaServer> {
  const program = findLlamaServer()
  if (program === undefined) throw new Error(NO_LLAMA_SERVER)
  const flags = '--host 127.0.0.1 --port 0 --offline --jinja --cache-ram 0 --temp 0 --threads 1 --no-warmup'
  const sizes = ['-np', String(slots), '-c', String(slots * contextWindow)]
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
