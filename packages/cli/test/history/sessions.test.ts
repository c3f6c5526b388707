import { execFileSync } from 'node:child_process'
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest'
import { audit, cli, Log, MARKUP, MODEL_FREE, RESTORE, save, scratchFolder, SUMMARY, withRecord } from './support.ts'

const NO_TEXT = 'summarization produced no text summary content'
const junk = { saved: MARKUP }
const started = (header) => new Log(header).user('Rename the parser.')
const textOf = async (...args) => (await cli(['audit', ...args])).stdout
const lossesIn = async (log) => (await audit(save(log))).compactions.map(({ lostIn, restored }) => [lostIn, restored])

beforeEach(() => vi.stubEnv('TZ', 'UTC'))
afterEach(() => {
  vi.unstubAllEnvs()
})

it('gives one loss one entry, and puts its session last', async () => {
  const home = scratchFolder()
  const ruined = started({ id: 'session-0a1b2c3d-0000-4000-8000-000000000000' })
  ruined.add('session/title', { title: 'Draft' }).compact('good').fail('a', NO_TEXT).fail('b', NO_TEXT)
  ruined.compact('bad', junk).compact('c').compact('d', junk).compact('e').add('session/title', { title: 'Parser' })
  save(ruined, 'sessions/a/session.jsonl', home)
  save(started({ id: 'session-2', createdAt: 2, cwd: '/site' }).compact('fine'), 'sessions/b/session.jsonl', home)
  save(started({ id: 'session-3' }), 'sessions/c/session.jsonl', home)
  vi.stubEnv('DSH_HOME', home)
  // This checkout's CLI is not on PATH, so its hints give a path.
  expect((await textOf()).replace(/node .*bin\.js'?/, 'dsh-tool-choice')).toMatchInlineSnapshot(`
    "Untitled
      session-2 in /site
      1 compaction: 1 summary

    Parser
      session-0a1b2c3d-0000-4000-8000-000000000000 in /app
      7 compactions: 3 summaries, 2 junk, 2 failed (no-text)

      TASK LOST (2026-01-31 00:00, compaction bad)
        dsh saved junk as the summary (the model wrote a tool call as text):
          "<tool_call>\\n{"name": "read", "arguments": {}}\\n</tool_call>"
        3 later checkpoints made from it lost the task too.
        Fix: with the shim installed, type /compaction restore in that session.
        Or paste what this prints into a new session:
          dsh-tool-choice recover --brief session-0a1b2c3d

    8 compactions in 3 sessions. 1 session lost its task.
    "
  `)
})

describe('a loss', () => {
  it('passes to the checkpoints made from it, which keep their own verdicts', async () => {
    const log = started().compact('good').compact('bad', junk).fail('x', NO_TEXT).compact('later')
    expect((await audit(save(log))).compactions).toMatchObject([
      { verdict: 'ok', lostIn: null },
      { verdict: 'junk', lostIn: 'bad' },
      { verdict: 'failed', lostIn: null },
      { verdict: 'ok', lostIn: 'bad' },
    ])
  })

  it('does not pass to a summary of other messages', async () => {
    const log = started().compact('bad', junk).user('More.').compact('other', { from: 1, count: 1 })
    expect(await lossesIn(log)).toEqual([
      ['bad', false],
      [null, false],
    ])
  })

  it.each([
    ['a record', (log) => log.compact('record', { saved: withRecord(SUMMARY) })],
    ['a restore', (log) => log.restore()],
    ['a restore in format 0', (log) => log.restore({ kind: 'plugin', plugin: 'dsh-tool-choice' })],
    [
      'a restore that the user asked for',
      (log) => log.add('command/run', { name: 'compaction', args: ' restore' }).add('step/start', {}).restore(),
    ],
  ])('ends with %s, and later junk is another', async (_, restore) => {
    const log = restore(started().compact('bad', junk)).compact('after')
    expect(await lossesIn(log)).toContainEqual(['bad', true])
    expect((await lossesIn(log)).at(-1)).toEqual([null, false])
    expect(await textOf(save(log))).toMatch(/Task lost, then restored[^]*1 session\. Nothing to do\.\n$/)
    expect((await lossesIn(log.compact('again', junk))).at(-1)).toEqual(['again', false])
  })

  it.each([
    ['what `/compaction recall` found', 'From the history of this session: …', { kind: 'plugin:dsh-tool-choice' }],
    ["the user's own copy of a restore", RESTORE, { kind: 'user' }],
  ])('does not end with %s', async (_, words, source) => {
    expect(await lossesIn(started().compact('bad', junk).user(words, source))).toEqual([['bad', false]])
  })

  it('needs nothing more while a restore waits for the next step', async () => {
    const asked = (args) => started().compact('bad', junk).add('command/run', { name: 'compaction', args })
    expect(await lossesIn(asked(' Restore'))).toEqual([['bad', true]])
    expect(await lossesIn(asked(' restore').add('step/start', {}))).toEqual([['bad', false]])
    expect(await lossesIn(asked(' recall restore'))).toEqual([['bad', false]])
  })

  it('is not caused by junk that has a record', async () => {
    const log = started()
      .compact('bad', { saved: withRecord(MARKUP) })
      .compact('next')
    expect(await lossesIn(log)).toEqual([
      [null, false],
      [null, false],
    ])
    expect(await textOf(save(log))).toMatch(/Details lost[^]*kept your messages.*\n.*\/compaction restore/)
    expect(await textOf(save(log.restore()))).toMatch(/1 session\. Nothing to do\.\n$/)
  })

  it('has a remedy that a shell reads as it is meant', async () => {
    const file = save(started({ id: '-$(echo id)' }).compact('bad', junk), "it's $HOME.jsonl")
    const [, words] = / (recover --brief .*)/.exec(await textOf(file))
    const args = execFileSync('sh', ['-c', `printf '%s\\n' ${words}`], { encoding: 'utf8' })
      .trimEnd()
      .split('\n')
    expect(args.at(-1)).toBe(file)
    expect((await cli(args)).stdout).toContain('Rename the parser.')
  })
})

it.each([
  [
    'failures that a summary followed',
    (log) => log.fail('a', NO_TEXT).compact('b'),
    /1 failed \(no-text\)\n\n.*Nothing to do/,
  ],
  ['failures that go on', (log) => log.fail('a', NO_TEXT).fail('b', NO_TEXT), /failed 2 times[^]*Fix: with the shim/],
  ["a provider's error", (log) => log.fail('a', '401: invalid key'), /"401: invalid key"\n.*Fix: remove the cause/],
  ['a cancelled compaction', (log) => log.fail('a', 'Request aborted'), /cancelled[^]*1 session\. Nothing to do/],
  [
    'the last resort',
    (log) => log.compact('a', { saved: MODEL_FREE }),
    /Model-free checkpoint .*\n.*without a model.*\n.*Fix: /,
  ],
  [
    'failures after it',
    (log) => log.compact('a', { saved: MODEL_FREE }).fail('b', NO_TEXT),
    /Model-free checkpoint.*\n.*\n.*Fix: .*\n\n2 comp/,
  ],
  ['a summary after it', (log) => log.compact('a', { saved: MODEL_FREE }).compact('b'), /came later\. Nothing to do/],
])('says what to do about %s', async (_, build, expected) => {
  expect(await textOf(save(build(started())))).toMatch(expected)
})

describe('--session', () => {
  const files = () => ['session-ab1', 'session-ab12', 'cd'].map((id) => save(started({ id }).compact(`in-${id}`)))

  it.each([
    ['session-ab1', 'in-session-ab1'],
    ['AB12', 'in-session-ab12'],
    ['c', 'in-cd'],
  ])('takes %s', async (id, expected) => {
    expect((await audit('--session', id, ...files())).ids).toEqual([expected])
  })

  it.each([
    ['ab', 'ambiguous. Give more of the id: session-ab1, session-ab12'],
    ['x', "No session's id"],
    ['', "No session's id"],
  ])('refuses "%s"', async (id, message) => {
    await expect(audit('--session', id, ...files())).rejects.toThrow(message)
  })
})

describe('--days', () => {
  it('leaves out older compactions, but not the loss that a recent one carries', async () => {
    const log = started().compact('old', junk).compact('recent')
    for (const event of log.events.slice(-4)) event.time = Date.now() - 36 * 3600_000
    for (const event of log.events.slice(0, -4)) event.time = Date.now() - 90 * 3600_000
    const file = save(log)
    expect((await audit('--days', '2', file)).ids).toEqual(['recent'])
    expect(await textOf('--days', '2', file)).toMatch(/TASK LOST .*compaction old/)
    expect(await textOf('--days', '1', file)).toBe('No compactions in 1 session in the last 1 day.\n')
  })

  it.each(['0', 'week', ''])('refuses "%s"', async (days) => {
    await expect(audit('--days', days)).rejects.toThrow('Give a number of days')
  })
})
