import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { lossesOf } from '../../../shim/src/plugins/restore/losses.ts'
import { Conversation } from '../../../shim/src/session/conversation.ts'
import { POSTPONED } from '../../../shim/test/fixtures.ts'
import { meaningOf } from '../../src/history/audit/causes.ts'
import { audit, CALL, cli, Log, MARKUP, MODEL_FREE, recover, save, SUMMARY, text, withRecord } from './support.ts'

const ACCOUNT =
  'Three files were read and the parser was moved to its new folder. Two imports were updated, and the tests were run once without any failures. The changelog remains to be written.'
const REMARK = 'I have looked through the files that you mentioned, and everything seems to be in order.'
const PROSE =
  'The user is renaming the parser module. The file has been moved, and the imports are still to be updated.'

it.each([
  ['a summary', {}, 'ok', null],
  ['a summary with a call beside it', { rawOutput: [text(SUMMARY), CALL] }, 'ok', null],
  ['a sentence with a call beside it', { saved: 'Let me look.', rawOutput: [CALL] }, 'junk', 'tool-call'],
  ['markup', { saved: MARKUP }, 'junk', 'markup'],
  ['inline reasoning', { saved: '<think>I should summarize this.</think>' }, 'junk', 'reasoning-only'],
  ['chatter', { saved: 'Sure! What would you like me to do next?' }, 'junk', 'not-checkpoint'],
  ['a remark that stock dsh saved', { saved: REMARK }, 'junk', 'not-checkpoint'],
  ['a summary with a record', { saved: withRecord(SUMMARY) }, 'ok', null],
  ['markup with a record', { saved: withRecord(MARKUP) }, 'junk', 'markup'],
  ['prose that the shim took for what was asked', { saved: withRecord(ACCOUNT) }, 'ok', null],
  ['the same prose without a record', { saved: ACCOUNT }, 'ok', null],
  ['a model-free checkpoint', { saved: MODEL_FREE }, 'model-free', null],
  ["another engine's prose", { saved: PROSE, tag: false }, 'ok', null],
  ["another summarizer's prose", { saved: PROSE, llmStreamCall: undefined }, 'ok', null],
  ["another engine's markup", { saved: MARKUP, tag: false }, 'junk', 'markup'],
])('judges %s as `/compaction restore` does', async (_, compaction, verdict, cause) => {
  const log = new Log().user('hi').compact('good').compact('one', compaction)
  expect((await audit(save(log))).compactions[1]).toMatchObject({ verdict, cause })

  const { entries, visible } = new Conversation(log.events)
  const { restore } = lossesOf(entries, visible, { windowTokens: 32_000 })
  expect(restore?.what.includes('the last good summary') ?? false).toBe(verdict === 'junk')
})

it.each([
  ['summarization produced no text summary content', 'no-text'],
  ['summarization produced no text summary content, only reasoning', 'reasoning-only'],
  ['summary is not smaller than the shadowed content (9 estimated framed tokens >= 5)', 'not-smaller'],
  ['compaction: session surface changed during summarization', 'history-changed'],
  ['compaction: the selected span is no longer a valid replacement target', 'history-changed'],
  ['DeepSeek request aborted by caller', 'cancelled'],
  ['compaction was cancelled', 'cancelled'],
  ["400: This model's maximum context length is 2000 tokens", 'overflow'],
  ['Request aborted', 'cancelled'],
  ['Request was aborted.', 'cancelled'],
  ['DeepSeek Messages request aborted: This operation was aborted', 'cancelled'],
  ['pi-ai stream aborted', 'cancelled'],
  ['The operation was aborted due to timeout', 'other'],
  ['DeepSeek stream idle timeout after 300000ms: This operation was aborted', 'other'],
  ['413 status code (no body)', 'overflow'],
  ['DeepSeek API error (HTTP 413)', 'overflow'],
  ['DeepSeek Messages request failed (413)', 'overflow'],
  ['Request Entity Too Large', 'overflow'],
  ['429: wait 413 ms (413 tokens over the quota)', 'other'],
  ['401: invalid key', 'other'],
  ['summarization produced no text summary content, only reasoning', 'reasoning-only'],
])('names the cause of "%s"', async (error, cause) => {
  const { compactions } = await audit(save(new Log().fail('one', error)))
  expect(compactions).toMatchObject([{ verdict: 'failed', cause, detail: error }])
})

it("names the cause of each error that the summarizer's patches add", async () => {
  const patches = globSync(join(import.meta.dirname, '../../../../patches/*/*compaction-basic*.patch'))
  const added = patches.flatMap((file) => readFileSync(file, 'utf8').match(/(?<=^\+.*new LlmError\(")[^"]+/gm))
  const log = new Log()
  for (const error of new Set(added)) log.fail(error, error)
  const { compactions } = await audit(save(log))
  expect(compactions.map(({ cause }) => cause)).toEqual(['tool-call', 'markup', 'not-checkpoint'])
})

it('keeps the causes in an error of the first shim, whatever its excerpts say', async () => {
  const error =
    'dsh-tool-choice: no summary from local/stub, so the history is kept. ' +
    'Attempt 1 (gated) [markup]: the model wrote tool-call markup as text «Request aborted (413)». ' +
    'Attempt 2 (gated, corrected) [empty]: the reply had no text. To fix it, check the log; /compact tries again at once.'
  const paused = `${error} Nothing was sent this time [paused], because the last tries failed.`
  const { compactions } = await audit(save(new Log().fail('one', error).fail('two', paused)))
  expect(compactions).toMatchObject([
    { cause: 'empty', attempts: ['markup', 'empty'] },
    { cause: 'paused', attempts: ['markup', 'empty', 'paused'] },
  ])
})

it('leaves out a compaction that the shim postponed', async () => {
  const log = new Log().fail('one', POSTPONED)
  expect((await audit(save(log))).compactions).toEqual([])
})

it('has words for a cause that only a later shim knows', () => {
  expect(meaningOf('constructor')).toBe('the shim reported "constructor"')
})

it('finds junk whose summary event is too large to read', async () => {
  const { compactions } = await audit(
    save(new Log().user('hi').compact('one', { saved: 'Let me look. '.repeat(340_000) })),
  )
  expect(compactions).toMatchObject([{ verdict: 'junk', lostIn: 'one' }])
})

it('lists a compaction without an end as unfinished, unless junk has landed', async () => {
  const log = new Log().user('hi').start('crashed').compact('resumed').compact('good')
  log.events.pop()
  log.compact('bad', { saved: MARKUP }).events.pop()
  const { compactions } = await audit(save(log))
  expect(compactions.map(({ verdict }) => verdict)).toEqual(['unfinished', 'ok', 'unfinished', 'junk'])
})

it('reports the facts of each compaction, and totals', async () => {
  const usage = { inputTokens: 100, cacheReadTokens: 900, outputTokens: 50 }
  const log = new Log().add('request/header', { header: { config: { provider: 'main', model: 'large' } } }).user('hi')
  log.fail('two', 'summarization produced no text summary content')
  log.compact('0a1b2c3d-0000-4000-8000-000000000000', { usage, shadowedTokenCount: 700 })
  const file = save(log)
  const { compactions, totals } = await audit(file)
  expect(compactions[0]).toMatchObject({ model: 'large', modelSource: 'session', usage: null })
  expect(compactions[1]).toEqual({
    id: '0a1b2c3d-0000-4000-8000-000000000000',
    verdict: 'ok',
    cause: null,
    attempts: [],
    detail: null,
    hasRecord: false,
    lostIn: null,
    restored: false,
    time: '2026-01-31T00:00:02.000Z',
    durationMs: 1500,
    manual: false,
    provider: 'local',
    model: 'stub',
    modelSource: 'summary',
    usage: { ...usage, cacheWriteTokens: 0 },
    replacedTokens: 700,
    project: '/app',
    sessionId: 'session-1',
    sessionTitle: null,
    file,
  })
  expect(totals).toMatchObject([
    { verdict: 'ok', count: 1 },
    { verdict: 'failed', cause: 'no-text', count: 1 },
  ])

  const { stdout } = await cli(['audit', '--all', file])
  expect(stdout).toMatch(/^  0a1b2c3d +2026-01-3\d \d\d:\d\d +ok +- +- +1\.5 s +90% +local\/stub$/m)
  expect(stdout).toMatch(/^  two .* failed +no-text +- +0\.5 s +- +main\/large$/m)
})

it("lists a fork's inherited compactions once, even when the parent's log is gone", async () => {
  const inherited = (header) => new Log(header).user('hi').compact('shared')
  const fork = (id) => save(inherited({ id, parentSession: 'session-1' }).compact(id))
  expect((await audit(save(inherited()), fork('left'))).ids).toEqual(['shared', 'left'])
  expect((await audit(fork('left'), fork('right'))).ids).toEqual(['shared', 'left', 'right'])
})

it('lets no control character of a log reach the terminal', async () => {
  const controls = '\x1b[2J\x1b]0;title\x07\x9b31m\u202e\r\b\x7f'
  const log = new Log({ cwd: `/app${controls}\nforged row`, version: controls }).user(controls, { kind: controls })
  log.assistant(text(controls), { ...CALL, id: controls, name: controls, arguments: controls }, { type: controls })
  log
    .add('session/title', { title: `${controls}\nforged title` })
    .result(controls)
    .fail(`x1${controls}`, controls)
    .fail(`x2${controls}`, controls)
  const file = save(log.compact(`one${controls}`, { saved: controls, model: controls }), `log${controls}`)

  const runs = await Promise.all(
    [
      ['audit', '--all'],
      ['audit', '--json'],
      ['recover', 'one'],
      ['recover', '--brief', 'one'],
    ].map((a) => cli([...a, file])),
  )
  const errors = await Promise.all(['x', 'x1'].map((id) => recover(id, file).catch(({ message }) => message)))
  for (const output of [...runs.flatMap(({ stdout, stderr }) => [stdout, stderr]), ...errors]) {
    expect(output).toContain('[2J')
    expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u)
    expect(output).not.toMatch(/^forged/m)
  }
  expect(JSON.parse(runs[1].stdout).compactions[0].detail).toBe(controls)
})
