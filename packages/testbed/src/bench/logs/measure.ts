/** Runs the built CLI, and measures it. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { json } from 'node:stream/consumers'
import { CLI_ENTRY } from '../../paths.ts'

export interface Measurement {
  cpuSeconds: number
  peakBytes: number
  /** The lines of output that matched. */
  matches: number
}

/** Plain JavaScript, because loading TypeScript would add to the memory that it reports. */
const REPORT_USAGE = new URL('report-usage.js', import.meta.url).href

export async function measureCli(home: string, args: string[], counted: RegExp): Promise<Measurement> {
  const child = spawn(process.execPath, ['--import', REPORT_USAGE, CLI_ENTRY, ...args], {
    env: { ...process.env, DSH_HOME: home },
    stdio: ['ignore', 'pipe', 'inherit', 'pipe'],
  })
  let matches = 0
  createInterface(child.stdout!).on('line', (line) => (matches += Number(counted.test(line))))
  const [usage] = await Promise.all([json(child.stdio[3] as Readable), once(child, 'close')])
  if (child.exitCode !== 0) throw new Error(`dsh-tool-choice ${args.join(' ')} exited with ${child.exitCode}`)
  return { ...(usage as Omit<Measurement, 'matches'>), matches }
}
