import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { recall } from '../../../shim/src/plugins/recall/answer.ts'
import { Log } from '../../../shim/test/log.ts'
import { figuresOf } from '../../src/bench/recall/index.ts'
import { questionsFor } from '../../src/bench/recall/questions.ts'
import { scratchFolder } from '../../src/bench/system.ts'

const LINE = 'export function computeRoundingDelta(total_due) {'
const log = new Log()
  .say('Check total_due.')
  .call('read', { file_path: 'a.ts' }, `1: ${LINE}\n2: }`)
  .reply('I see. The bug is in computeRoundingDelta.')
  .end()

test('the queries are made as the docs say', () => {
  expect(questionsFor(log.conversation.entries)).toEqual(
    [
      'computeRoundingDelta',
      'computeRoundingDelta',
      'rounding compute function',
      'The bug is in compute rounding delta.',
    ].map((query) => expect.objectContaining({ query, line: LINE })),
  )
})

test.each([
  ['recall', recall, [true, true]],
  ['a search that finds nothing', () => ({ text: '' }), [false, false]],
])('the targets judge %s', async (_, search, holds) => {
  using folder = scratchFolder()
  const events = [{ type: 'session', version: 4, id: 'one', createdAt: 1 }, ...log.events]
  writeFileSync(join(folder.path, 'session.jsonl'), events.map((event) => `${JSON.stringify(event)}\n`).join(''))
  expect((await figuresOf(folder.path, search)).targets.map((target) => target.holds)).toEqual(holds)
})
