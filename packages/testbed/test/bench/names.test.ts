import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { condensed, headAndTail } from '../../src/bench/cuts.ts'
import { figuresOf } from '../../src/bench/names/index.ts'
import { longResults } from '../../src/bench/names/uses.ts'
import { scratchFolder } from '../../src/bench/system.ts'
import { hostFor } from '../../src/dsh/hosts.ts'
import { Sandbox } from '../../src/dsh/sandbox.ts'
import { runTaskIn } from '../../src/scenario.ts'
import { summary } from '../../src/simulator/cases/case.ts'
import { startProvider } from '../../src/simulator/provider.ts'
import { SCENARIO_RELEASES } from '../releases.ts'

const padding = 'plain words and no name\n'.repeat(100)
const OUTPUT = `firstName\n${padding}middleName unusedName\nTypeError: no such row\n${padding}`

const record = (type, text, fields = {}, more = {}) => {
  const message = { content: [{ type: 'text', text }], ...more }
  return { type, data: type === 'user/message' ? message : { message }, ...fields }
}

test.each(SCENARIO_RELEASES)('a log that dsh %s wrote is scored', async (release) => {
  const answers = [{ call: { name: 'read', arguments: { file_path: 'out.txt' } } }, { text: 'firstName, middleName' }]
  using provider = await startProvider({ answerCompaction: summary, answerMain: ({ step }) => answers[step] })
  using sandbox = new Sandbox({ release, baseURL: provider.baseURL })
  await runTaskIn(sandbox, await hostFor(release), provider.exchanges, { files: { 'out.txt': OUTPUT } })
  const { table } = await figuresOf(sandbox.home, condensed)
  expect(table).toMatch(/Identifiers in file reads +\| 2 +\| 100.0% +\| 50.0% +\| 2.00 /)
})

test('each target is missed by a plainer cut', async () => {
  using folder = scratchFolder()
  const records = [
    record('assistant/message', '', {}, { content: [{ type: 'tool-call', id: 'one', name: 'bash', arguments: '{}' }] }),
    record('tool/result', `${OUTPUT}FAIL last`, {}, { toolCallId: 'one' }),
    record('assistant/message', 'firstName, middleName'),
  ]
  const lines = [{ type: 'session', version: 0 }, ...records.map(({ type, data }, seq) => ({ type, seq, data }))]
  writeFileSync(join(folder.path, 'session.jsonl'), lines.map((line) => `${JSON.stringify(line)}\n`).join(''))
  const held = async (cut) => (await figuresOf(folder.path, cut)).targets.map(({ holds }) => holds)
  expect(await held(condensed)).toEqual([true, true])
  expect(await held(headAndTail)).toEqual([false, true])
  expect(await held((text) => text.slice(0, 2000))).toEqual([false, false])
})

test('a name counts if the result is its first source, and the model writes it within five messages', async () => {
  const output = `${padding}knownName soonName lateName`
  const records = [
    record('user/message', 'knownName'),
    record('tool/result', output),
    record('tool/result', output, { surfaceOp: { op: 'replace' } }),
    ...['knownName', '', '', '', 'soonName', 'lateName'].map((text) => record('assistant/message', text)),
  ]
  const results = await Array.fromAsync(longResults(records))
  expect(results.map(({ used }) => [...used.identifiers])).toEqual([['soonName']])
})
