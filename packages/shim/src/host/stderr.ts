/** The shim's lines on stderr, which is all that a headless user sees. */
import { escapeControls } from '../text/escape.ts'
import { BoundedMap } from './memory.ts'

export const PREFIX = 'dsh-tool-choice: '

/** When nobody reads stderr any more, each write ends in an `error` event, which unheard would end dsh. */
export function print(line: string): void {
  const { stderr } = process
  stderr.write(`${PREFIX}${escapeControls(line)}\n`, (error) => {
    if (error && stderr.listenerCount('error') === 0) stderr.once('error', () => {})
  })
}

const printed = new BoundedMap<string, true>()

/** Prints a line that would otherwise come at every step. */
export function printOnce(line: string): void {
  if (printed.has(line)) return
  printed.set(line, true)
  print(line)
}

/** Runs code of ours whose fault must not become dsh's. */
export async function guarded<Value>(work: () => Value | Promise<Value>): Promise<Value | undefined> {
  try {
    return await work()
  } catch (error) {
    printOnce(`dsh goes on without a part of the shim, after an internal error. Please report it: ${String(error)}`)
    return undefined
  }
}
