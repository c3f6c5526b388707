/** Runs the fixtures' commands. */
import { type ProcessResult, runProcess } from '../../process.ts'
import { scratchFolder } from '../system.ts'
import { fixtureEnvironment } from './environment.ts'
import type { Fixture, Probe } from './fixture.ts'
import { curl, data } from './fixtures/data.ts'
import { files } from './fixtures/files.ts'
import { git } from './fixtures/git.ts'
import { cargo, go, pytest, ruff } from './fixtures/languages.ts'
import { oxlint, pnpm, tsc, vitest } from './fixtures/node.ts'

/** These need nothing that the checkout does not. */
export const CORE_FIXTURES: readonly Fixture[] = [files, data, git, tsc, oxlint, vitest, pnpm]
export const ALL_FIXTURES: readonly Fixture[] = [...CORE_FIXTURES, curl, cargo, go, pytest, ruff]

export interface Capture extends Probe {
  output: string
}

const exitLine = (exitCode: number | null): string => `[exit code: ${exitCode}]`

/** The layout in which dsh's `bash` tool hands a result to the model. */
function asToolResult({ stdout, stderr, exitCode }: ProcessResult): string {
  const parts = [stdout, stderr && `[stderr]\n${stderr}`, exitCode === 0 ? '' : exitLine(exitCode)]
  return parts.filter(Boolean).reduce((text, part) => text + (/[^\n]$/.test(text) ? '\n' : '') + part, '')
}

/** `skipped` names the fixtures whose toolchain is missing. */
export async function capture(fixtures: readonly Fixture[]): Promise<{ captures: Capture[]; skipped: string[] }> {
  const captures: Capture[] = []
  const skipped: string[] = []
  for (const { name, needs, build } of fixtures) {
    using cleanup = new DisposableStack()
    const { path } = cleanup.use(scratchFolder())
    const shell = (command: string): Promise<ProcessResult> =>
      runProcess('sh', ['-c', command], { cwd: path, env: fixtureEnvironment() })
    if (needs !== undefined && (await shell(needs)).exitCode !== 0) {
      skipped.push(name)
      continue
    }
    for (const { command, facts } of await build(path, cleanup)) {
      const result = await shell(command)
      const status = result.exitCode === 0 ? [] : [exitLine(result.exitCode)]
      captures.push({ command, facts: [...facts, ...status], output: asToolResult(result) })
    }
  }
  return { captures, skipped }
}
