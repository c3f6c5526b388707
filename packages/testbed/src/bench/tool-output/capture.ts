/** Runs the fixtures' commands. */
import { type ProcessResult, runProcess } from '../../process.ts'
import { factsIn } from '../facts.ts'
import { scratchFolder } from '../system.ts'
import { fixtureEnvironment } from './environment.ts'
import type { Fixture, Probe } from './fixture.ts'
import { data } from './fixtures/data.ts'
import { files } from './fixtures/files.ts'
import { git } from './fixtures/git.ts'
import { oxlint, tsc, vitest } from './fixtures/node.ts'

export const FIXTURES: readonly Fixture[] = [files, data, git, tsc, oxlint, vitest]

export interface Capture extends Probe {
  output: string
}

const exitLine = (exitCode: number | null): string => `[exit code: ${exitCode}]`

/** The layout in which dsh's `bash` tool hands a result to the model. */
function asToolResult({ stdout, stderr, exitCode }: ProcessResult): string {
  const parts = [stdout, stderr && `[stderr]\n${stderr}`, exitCode === 0 ? '' : exitLine(exitCode)]
  return parts.filter(Boolean).reduce((text, part) => text + (/[^\n]$/.test(text) ? '\n' : '') + part, '')
}

/** @throws if an output lacks one of its facts, which means that the fixture or its command is broken. */
export async function capture(fixtures: readonly Fixture[]): Promise<Capture[]> {
  const captures: Capture[] = []
  for (const build of fixtures) {
    using folder = scratchFolder()
    for (const { command, facts } of await build(folder.path)) {
      const result = await runProcess('sh', ['-c', command], { cwd: folder.path, env: fixtureEnvironment() })
      const output = asToolResult(result)
      const absent = facts.find((fact) => factsIn(output, [fact]).length === 0)
      if (absent !== undefined) throw new Error(`\`${command}\` did not print "${absent}". It printed:\n${output}`)
      captures.push({ command, output, facts: result.exitCode === 0 ? facts : [...facts, exitLine(result.exitCode)] })
    }
  }
  return captures
}
