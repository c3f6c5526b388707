/** Later releases could only be read. These tests take from today's what those have lost or may lose. */
import { join } from 'node:path'
import { splitCheckpoint } from 'dsh-tool-choice'
import { expect, test } from 'vitest'
import { CURRENT_RELEASE } from '../src/dsh/hosts.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { runTask } from '../src/scenario.ts'
import { CASES } from '../src/simulator/cases.ts'
import { noteText } from '../src/simulator/task.ts'
import { openChat } from './chat.ts'

const DEPRIVED_SHIM = join(import.meta.dirname, '../src/dsh/deprived-shim-plugin.ts')

test.each([
  ['agents', ['Restoring', 'Recall', 'Recovery', 'Writing', 'Compaction']],
  ['tools', ['Recall']],
  ['systemPrompt', ['Recall']],
  ['tokenMeter', ['Recovery', 'Writing', 'Compaction']],
  ['commands', ['The /compaction']],
  ['compaction', []],
  ['toolResultPruner', []],
  ['sessionQuery', []],
  ['sessionProjections', []],
  ['agentPresets', []],
  ['attachments', []],
  ['fs', []],
])('without %s, what needs it says so once, and the guard keeps the task', async (without, features) => {
  const plugins = [{ id: 'shim', name: DEPRIVED_SHIM, config: { without } }]
  const run = await runTask({ install: 'stock', plugins }, { ...CASES.preamble, release: CURRENT_RELEASE })
  expect(run.outcome).toBe('kept')
  expect(run.stderr).not.toContain('internal error')
  const told = run.stderr.split('\n').filter((line) => line.includes(' is off, because'))
  expect(told).toEqual(features.map((feature) => expect.stringContaining(`: ${feature}`)))
})

test('a compaction for a switch to a smaller model is the last chance, and its record fits that model', async () => {
  const models = [
    { id: 'stub', contextWindow: 65_536, maxTokens: 2048 },
    { id: 'small', contextWindow: 16_384, maxTokens: 2048 },
  ]
  const recordAfter = async (model) => {
    await using chat = await openChat(CURRENT_RELEASE, {
      behaviour: CASES.hopeless,
      contextWindow: 65_536,
      providerSettings: { models },
      answerMain: () => ({ text: 'Noted.' }),
    })
    // The last paste takes the session over the old model's trigger, so that today's dsh compacts at the switch too.
    const isNear = () => chat.lastMain()?.tokens > 0.8 * 65_536
    for (let paste = 0; !isNear(); paste++) await chat.say(noteText(paste, 100))
    await chat.web.session('selectModel', { sessionId: chat.id, provider: 'local', model })
    const { summary } = compactionsIn(await chat.say('Go on.')).at(-1)
    expect(chat.exchanges.filter(({ kind, answer }) => kind === 'main' && answer.error)).toEqual([])
    return splitCheckpoint(summary)
  }
  const small = await recordAfter('small')
  const large = await recordAfter('stub')
  expect([small.modelFree, large.modelFree]).toEqual([true, true])
  expect(small.record.length).toBeLessThan(large.record.length / 2)
})
