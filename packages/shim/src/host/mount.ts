/** One loaded copy of the plugin: its options, and what it has observed. */
import { PREFIX } from '../plugins/summary/causes.ts'
import { Routes } from '../plugins/summary/route-memory.ts'
import { readConfig, type Settings } from '../options/config.ts'
import { escapeControls } from '../text/escape.ts'
import type { Host } from './types.ts'
import { Sessions } from '../dsh/sessions.ts'

export interface Mount {
  host: Host
  settings: Settings
  /** What is wrong with the options. */
  problems: string[]
  sessions: Sessions
  routes: Routes
  /** The routes of which the user knows that the shim starts their compactions. */
  announced: Set<string>
}

export function createMount(host: Host, config: unknown): Mount {
  return { host, ...readConfig(config), sessions: new Sessions(), routes: new Routes(), announced: new Set() }
}

/** When nobody reads stderr any more, each write ends in an `error` event, which unheard would end dsh. */
export function print(line: string): void {
  const { stderr } = process
  stderr.write(`${PREFIX}${escapeControls(line)}\n`, (error) => {
    if (error && stderr.listenerCount('error') === 0) stderr.once('error', () => {})
  })
}

/** Runs code of ours whose fault must not become dsh's. */
export async function guarded<Value>(work: () => Value | Promise<Value>): Promise<Value | undefined> {
  try {
    return await work()
  } catch (error) {
    print(
      `a part of the shim failed, and dsh goes on without it. This is an internal error. Please report it: ${String(error)}`,
    )
    return undefined
  }
}
