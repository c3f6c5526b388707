/** Tries patched files out before they are installed, so that a failure or a kill leaves nothing to roll back. */
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { loadedPackages } from '../install/locate.ts'
import type { Package } from '../install/packages.ts'
import { pathOf } from './files.ts'
import { filesOf, type Target } from './inspect.ts'
import type { ProbeInput } from './probe.ts'

const TIMEOUT_MS = 30_000

/** Why the patched adapters do not put `tool_choice` on the wire, or undefined if they do. */
export function checkWire(dsh: Package, targets: Target[]): string | undefined {
  const input: ProbeInput = {
    packages: targets.map(({ name, dir }) => ({ name, dir })),
    loaded: Object.fromEntries(loadedPackages(dsh).map(({ name, dir }) => [name, dir])),
    sources: Object.fromEntries(filesOf(targets).map((file) => [pathOf(file), String(file.patched)])),
  }
  const home = mkdtempSync(join(tmpdir(), 'dsh-tool-choice-'))
  try {
    const { status, stdout, stderr, error } = spawnSync(process.execPath, [join(import.meta.dirname, 'probe.js')], {
      input: JSON.stringify(input),
      // None of the user's keys, settings or proxies.
      env: { DSH_HOME: home, HOME: home, DSH_TELEMETRY_DISABLED: '1' },
      cwd: home,
      encoding: 'utf8',
      timeout: TIMEOUT_MS,
    })
    if (status === 0 && stdout.endsWith('passed\n')) return undefined
    return error?.message ?? (stderr.trim().split('\n').at(-1) || 'the check ended without a result')
  } finally {
    rmSync(home, { recursive: true })
  }
}
