/** Tries patched files out before they are installed, so that a failure or a kill leaves nothing to roll back. */
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { loadedPackages } from '../install/locate.ts'
import type { Package } from '../install/packages.ts'
import { inScratch } from '../scratch.ts'
import { pathOf } from './files.ts'
import { filesOf, type InspectedPackage } from './inspect.ts'
import type { ProbeInput } from './probe.ts'

const TIMEOUT_MS = 30_000

function runProbe(input: ProbeInput, home: string): Promise<string | undefined> {
  // None of the user's keys, settings or proxies.
  const options = { env: { DSH_HOME: home, HOME: home, DSH_TELEMETRY_DISABLED: '1' }, cwd: home, timeout: TIMEOUT_MS }
  return new Promise((resolve) => {
    const probe = execFile(process.execPath, [join(import.meta.dirname, 'probe.js')], options, (_, stdout, stderr) => {
      const reason = stderr.trim().split('\n').at(-1) || 'the check ended without a result'
      resolve(stdout.endsWith('passed\n') ? undefined : reason)
    })
    // A probe that ends before it has read its input says why on stderr.
    probe.stdin?.on('error', () => {}).end(JSON.stringify(input))
  })
}

/** Why the patched adapters do not put `tool_choice` on the wire, or undefined if they do. */
export function checkWire(dsh: Package, targets: InspectedPackage[]): Promise<string | undefined> {
  const input: ProbeInput = {
    packages: targets.map(({ name, dir }) => ({ name, dir })),
    loaded: Object.fromEntries(loadedPackages(dsh).map(({ name, dir }) => [name, dir])),
    sources: Object.fromEntries(filesOf(targets).map((file) => [pathOf(file), String(file.patched)])),
  }
  return inScratch((home) => runProbe(input, home))
}
