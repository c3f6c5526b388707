import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Log } from '../../../shim/test/log.ts'
import { run } from '../../src/bench/recall/index.ts'
import { scratchFolder } from '../../src/bench/system.ts'

const LINE = 'export function computeRoundingDelta(total_due) {'
const log = new Log()
  .say('Check total_due.')
  .call('read', { file_path: 'a.ts' }, `1: ${LINE}\n2: }`)
  .reply('I see. The bug is in computeRoundingDelta.')
  .end()

test('recall meets the targets on a small session', async () => {
  using folder = scratchFolder()
  const events = [{ type: 'session', version: 4, id: 'one', createdAt: 1 }, ...log.events]
  writeFileSync(join(folder.path, 'session.jsonl'), events.map((event) => `${JSON.stringify(event)}\n`).join(''))
  expect((await run({ logs: folder.path })).targets.map((target) => target.holds)).toEqual([true, true])
})
