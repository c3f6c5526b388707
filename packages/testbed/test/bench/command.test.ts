import { join } from 'node:path'
import { expect, test } from 'vitest'
import { REPO_ROOT } from '../../src/paths.ts'
import { runProcess, toolEnvironment } from '../../src/process.ts'

const bench = (...args) =>
  runProcess(process.execPath, [join(REPO_ROOT, 'packages/testbed/src/commands/bench.ts'), ...args], {
    env: { ...toolEnvironment(), LLAMA_SERVER: join(REPO_ROOT, 'no-such-llama-server') },
  })

test.each([
  [['prefill'], 'set LLAMA_SERVER'],
  [['wait-llama'], 'set LLAMA_SERVER'],
  [[], 'set LLAMA_SERVER'],
  [['names'], 'Add --logs'],
  [['--logs', 'no-such-folder'], 'does not exist'],
  [['--logs', import.meta.dirname], 'Give a folder with more sessions'],
  [['speed', '--steps', '100'], 'Give two whole numbers'],
  [['--steps', '100,200', '--update-docs'], 'cannot be used with'],
])('%j is refused with the reason', async (args, reason) => {
  expect(await bench(...args)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(reason) })
})
