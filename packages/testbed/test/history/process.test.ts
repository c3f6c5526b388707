/** What only the built command's own process shows. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { expect, it } from 'vitest'
import { Log, save } from '../../../cli/test/history/support.ts'
import { CLI_ENTRY } from '../../src/paths.ts'
import { cli } from './support.ts'

const log = new Log().user('The task.').fail('failed', 'no').compact('landed')

it('recovers although nobody reads the warning', async () => {
  const child = spawn(process.execPath, [CLI_ENTRY, 'recover', 'landed', save('Dear diary'), save(log)])
  child.stderr.destroy()
  const [stdout, [exitCode]] = await Promise.all([text(child.stdout), once(child, 'close')])
  expect({ stdout, exitCode }).toEqual({ stdout: expect.stringContaining('The task.'), exitCode: 0 })
})

it('exits 1 for a file that may hide a loss, and with one line for a refusal', async () => {
  expect(await cli({}, 'audit', save('Dear diary'), save(log))).toMatchObject({ exitCode: 1 })
  expect(await cli({}, 'recover', 'failed', save(log))).toEqual({
    stdout: '',
    stderr: expect.stringMatching(/^dsh-tool-choice: .*replaced nothing.*\n$/),
    exitCode: 1,
  })
})
