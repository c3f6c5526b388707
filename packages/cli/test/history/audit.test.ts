import { expect, it } from 'vitest'
import { audit, CALL, cli, Log, recover, save, SUMMARY, text } from './support.ts'

const PROSE =
  'The user is renaming the parser module. The file has been moved, and the imports are still to be updated.'
const MARKUP = '<tool_call>\n{"name": "read", "arguments": {}}\n</tool_call>'

it.each([
  ['a summary', {}, 'ok', null],
  ['a summary with a call beside it', { rawOutput: [text(SUMMARY), CALL] }, 'ok', null],
  ['a sentence with a call beside it', { saved: 'Let me look.', rawOutput: [CALL] }, 'junk', 'tool-call'],
  ['markup', { saved: MARKUP }, 'junk', 'markup'],
  ['inline reasoning', { saved: '<think>I should summarize this.</think>' }, 'junk', 'reasoning-only'],
  ['chatter', { saved: 'Sure! What would you like me to do next?' }, 'junk', 'not-checkpoint'],
  ["another engine's prose", { saved: PROSE, tag: false }, 'ok', null],
  ["another summarizer's prose", { saved: PROSE, llmStreamCall: undefined }, 'ok', null],
  ["another engine's markup", { saved: MARKUP, tag: false }, 'junk', 'markup'],
])('judges %s', async (_, compaction, verdict, cause) => {
  const { compactions } = await audit(save(new Log().user('hi').compact('one', compaction)))
  expect(compactions).toMatchObject([{ verdict, cause }])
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
  ['401: invalid key', 'other'],
])('names the cause of "%s"', async (error, cause) => {
  const { compactions } = await audit(save(new Log().fail('one', error)))
  expect(compactions).toMatchObject([{ verdict: 'failed', cause, detail: error }])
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
    file,
  })
  expect(totals).toMatchObject([
    { verdict: 'ok', count: 1 },
    { verdict: 'failed', cause: 'no-text', count: 1 },
  ])

  const { stdout } = await cli(['audit', file])
  expect(stdout).toMatch(/^0a1b2c3d +2026-01-3\d \d\d:\d\d:02 +ok +- +1\.5 s +90% +local\/stub +\/app$/m)
  expect(stdout).toMatch(/^two .* failed +no-text +0\.5 s +- +main\/large\* +\/app$/m)
  expect(stdout).toMatch(/1 +failed +no-text .*cannot tell them apart/)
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
  log.result(controls).fail(`x1${controls}`, controls).fail(`x2${controls}`, controls)
  const file = save(log.compact(`one${controls}`, { saved: controls, model: controls }), `log${controls}`)

  const runs = await Promise.all([['audit'], ['audit', '--json'], ['recover', 'one']].map((a) => cli([...a, file])))
  const errors = await Promise.all(['x', 'x1'].map((id) => recover(id, file).catch(({ message }) => message)))
  for (const output of [...runs.flatMap(Object.values), ...errors]) {
    expect(output).toContain('[2J')
    expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u)
    expect(output).not.toMatch(/^forged/m)
  }
  expect(JSON.parse(runs[1].stdout).compactions[0].detail).toBe(controls)
})
