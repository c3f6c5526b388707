/** The CPU time and peak memory of a child process. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { type ProcessOptions, runOrThrow } from '../../process.ts'
import { scratchFolder } from '../system.ts'

export interface Measurement {
  cpuMs: number
  peakMegabytes: number
  stdout: string
}

const USAGE_MODULE = new URL('usage.js', import.meta.url).href

/** The program must load `usage.js`. Rejects if it fails. */
export async function measure(program: string, args: string[], options: ProcessOptions): Promise<Measurement> {
  using folder = scratchFolder()
  const file = join(folder.path, 'usage.json')
  const stdout = await runOrThrow(program, args, { ...options, env: { ...options.env, USAGE_FILE: file } })
  return { ...(JSON.parse(readFileSync(file, 'utf8')) as Omit<Measurement, 'stdout'>), stdout }
}

/** Measures a Node script, with `home` as its `DSH_HOME`. */
export function measureScript(args: string[], home: string): Promise<Measurement> {
  return measure(process.execPath, ['--import', USAGE_MODULE, ...args], { env: { ...process.env, DSH_HOME: home } })
}
