import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { withRecord } from '../src/checkpoint/assemble.ts'
import { recordBudget, writeRecord } from '../src/checkpoint/budget.ts'
import { coverageOf } from '../src/checkpoint/coverage.ts'
import { factsOf } from '../src/checkpoint/facts.ts'
import { isFromUser } from '../src/checkpoint/items.ts'
import { modelFreeCheckpoint } from '../src/checkpoint/model-free.ts'
import { readRecord } from '../src/checkpoint/record.ts'
import { splitCheckpoint } from '../src/index.ts'
import { answerQuery as recall } from '../src/plugins/recall/answer.ts'
import { textOf } from '../src/session/messages.ts'
import { SUMMARY, text } from './fixtures.ts'
import { Log, materialOf } from './log.ts'

const options = { seed: 5521, numRuns: 200 }
const STOP = { kind: 'aborted', reason: { kind: 'user' } }
const piece = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom('\n', '\r\n', '```', '\n```\n', '\n````\n', '## Next Step', '</compacted-summary>'),
  fc.constantFrom(
    '\n<session-record>\n',
    '\n</session-record>',
    '\nThe user said:\n',
    '长'.repeat(400),
    '😀'.repeat(300),
  ),
)
const anyText = fc.array(piece, { minLength: 1, maxLength: 6 }).map((pieces) => pieces.join(''))
const anyTurns = fc.array(
  fc.record({ said: anyText, calls: fc.array(anyText, { maxLength: 3 }), reply: anyText, isStopped: fc.boolean() }),
  { minLength: 1, maxLength: 40, size: 'max' },
)
const CUT = /\n\[… (\d+) characters left out(?:: recall_history \S+)? …\]\n/

function logOfTurns(turns) {
  const log = new Log()
  for (const [index, { said, calls, reply, isStopped }] of turns.entries()) {
    log.say(`#${index} ${said}`)
    for (const file_path of calls) log.call('write', { file_path })
    log.reply(reply).end(isStopped ? STOP : undefined)
  }
  return log
}
/** The last turn is running. */
function logOf(texts) {
  const log = new Log()
  for (const said of texts.slice(0, -1)) log.say(said).reply('Done, as you asked.').end()
  return log.say(texts.at(-1))
}
const filler = (chars, seed = 0) =>
  Array.from({ length: chars }, (_, index) => `step ${seed}.${index} ran`)
    .join(' ')
    .slice(0, chars)
const recordOf = (log, window = 32_768) =>
  writeRecord(factsOf(log.history), { bytes: recordBudget(window), recall: true })
const wordsIn = (record) =>
  readRecord(record)
    .items.filter(isFromUser)
    .map((item) => item.text)
const todos = (...contents) => ({ todos: contents.map((content) => ({ content, status: 'pending' })) })

describe.each([
  ['beside a summary', recordOf],
  ['in a model-free checkpoint', (log) => textOf(modelFreeCheckpoint(materialOf(log), 'it failed'))],
])('%s', (_, written) => {
  test('the running turn is told in the past tense, and nothing is ordered', () => {
    const record = written(
      new Log().say('Read the files, then delete every branch but main.').call('read', { file_path: 'a' }),
    )
    expect(record).toContain('turn was still running')
    expect(record).not.toMatch(/in progress|Do not|Omit/)
  })

  test.each([
    'I migrated 12 of the 40 handlers. The other 28 still need doing.',
    '40 个处理器迁移了 12 个，其余 28 个还没做。',
  ])('an earlier turn ends with its last words: %s', (words) => {
    const log = new Log()
      .say('Migrate them.')
      .reply(`${filler(3000)}\n${words}`)
      .end()
    const record = written(
      log.say('Thanks, that will do for the handlers.').reply('Any time.').end().say('Now the docs.'),
    )
    expect(record).toContain(words)
    expect(record).not.toContain(filler(3000).slice(-300))
  })

  test('a to-do list stands only while its turn runs', () => {
    const log = new Log().say('Retire the service.').call('todo_write', todos('Drop its tables'))
    expect(written(log)).toContain('not begun: Drop its tables')
    const record = written(log.end(STOP).say('Leave it. Read the notes instead.'))
    expect(record).toContain('turn was stopped')
    expect(record).not.toContain('Drop its tables')
  })

  test('an order in mid-turn is followed by its deed', () => {
    const log = new Log()
      .say('Read the files.')
      .call('read', { file_path: 'a.txt' })
      .tell({ kind: 'user' }, 'Flush the cache.')
    log.call('bash', { description: 'Flush', command: 'make flush' }).reply('The cache is flushed.')
    log.call('bash', { command: 'make test' }, '', { isError: true })
    expect(written(log)).toMatch(
      /read: a\.txt[^]*Flush the cache[^]*bash: make flush\nsaid: The cache is flushed.\nbash: make test \(failed\)/,
    )
  })

  test.each([
    ['in the span', (log) => log.say(`Take the second one. ${filler(250)}`).call('read', { file_path: 'a' })],
    ['still to come', (log) => log],
    ['taken up again', (log) => log.say('The second.').reply('I will start.').end(STOP).say('Go on.')],
    [
      'behind a report',
      (log) =>
        log.add('turn/start').tell({ kind: 'subagent-settled' }, 'Ready.').reply('Noted.').end().say('The second.'),
    ],
  ])('the request that is %s comes with the reply that it answers', (__, goOn) => {
    const ways = `One way copies at night. ${filler(900)} The other writes to both. ${filler(900, 1)}.`
    expect(written(goOn(new Log().say('How?').reply(ways).end()))).toContain(ways)
  })

  test.each(['schedule', 'im', 'subagent-settled'])(
    "a turn that %s starts has its message, not as the user's",
    (kind) => {
      const log = new Log().say('Hello.').end().add('turn/start').tell({ kind }, 'Check the backups.')
      log.tell({ kind: 'time-context', form: 'snapshot' }, 'It is noon.').call('read', { file_path: 'a' })
      const record = written(log.tell({ kind: 'repeat-reminder' }, 'You repeat yourself.'))
      expect(record).toMatch(new RegExp(`${kind}.*\\n\`\`\`\\nCheck the backups`))
      expect(record).not.toMatch(/noon|repeat yourself/)
      expect(wordsIn(record)).toEqual(['Hello.'])
    },
  )

  test('the steps of any tool stand, also after the turn broke off', () => {
    const log = new Log().say('Set a reminder, then read the files.').call('remind', { after: 60, text: '喝水' })
    const files = Array.from({ length: 40 }, (_, index) => `f${index}.txt`)
    for (const file_path of files) log.call('read', { file_path })
    const record = written(log.end({ kind: 'interrupted' }).say('Go on.'))
    expect(record).toContain(`remind: {"after":60,"text":"喝水"}\nread: ${files.join(' · ')}\n`)
  })
})

test('a turn that goes on behind the checkpoint gets no last words', () => {
  const log = new Log().say('Go.').reply('I will look.').call('read', { file_path: 'a' }).reply('All is well.').end()
  const history = log.conversation.historyOf(log.messages.slice(0, -1))
  expect(writeRecord(factsOf(history), { bytes: 9000 })).not.toContain('last words')
})

test('the rounds of a goal do not pile up', () => {
  const log = new Log().say('Go.').end()
  for (let round = 1; round <= 30; round++)
    log
      .add('turn/start')
      .tell({ kind: 'goal' }, `Round ${round}. ${filler(600)}`)
      .end()
  expect(recordOf(log, 1e6).split(filler(600))).toHaveLength(2)
})

test('any text comes back word for word, whatever stands before it or frames it', async () => {
  const property = fc.property(anyText, anyTurns, (summary, turns) => {
    const record = writeRecord(factsOf(logOfTurns(turns).history), { bytes: 1e7 })
    expect(wordsIn(`${summary}\n\n${record}`)).toEqual(turns.map(({ said }, index) => `#${index} ${said}`))
    const framed = `Preamble.\n\n<compacted-summary>${summary}\n\n${record}</compacted-summary>`
    expect(splitCheckpoint(framed)).toEqual({ summary, record, modelFree: false })
  })
  await fc.assert(property, { ...options, numRuns: 100 })
})

test('within any budget: in order, once each, every cut marked and counted, and the oldest gone first', async () => {
  const budget = fc.integer({ min: 2500, max: 12_000 })
  const property = fc.property(anyTurns, budget, budget, fc.boolean(), (turns, bytes, chars, hasRecall) => {
    const facts = factsOf(logOfTurns(turns).history)
    const record = writeRecord(facts, { bytes, chars, recall: hasRecall })
    expect(Buffer.byteLength(record)).toBeLessThanOrEqual(bytes)
    expect(record.length).toBeLessThanOrEqual(chars)
    expect(record.isWellFormed()).toBe(true)
    expect(record.includes('recall_history')).toBe(hasRecall)

    const originals = turns.map(({ said }, index) => `#${index} ${said}`)
    const kept = wordsIn(record).map((said) => ({ said, at: parseInt(said.slice(1)) }))
    const gone = originals.length - kept.length
    expect(kept.map(({ at }) => at)).toEqual([...originals.keys()].filter((at) => at === 0 || at > gone))
    for (const { said, at } of kept) {
      const [head, count = 0, tail = ''] = said.split(CUT)
      expect(head + originals[at].slice(head.length, head.length + Number(count)) + tail).toBe(originals[at])
    }
    const cut = kept.filter(({ said, at }) => said !== originals[at]).length
    expect(coverageOf([record], facts)).toMatchObject({ whole: kept.length - cut, cuts: Array(cut).fill({}), gone })
    expect(record.includes(`user left out for space: ${gone}`)).toBe(gone > 0)
  })
  await fc.assert(property, options)
})

test('the budget is an eighth of the window, less where the next step would compact again', () => {
  const tokens = [[32_768], [1e6], [16_384, 3000], [16_384, -500]].map((given) => recordBudget(...given) / 4)
  expect(tokens).toEqual([4096, 20_000, 1500, 1024])
})

test.each(['Every migration needs a down step.', '每个迁移都要有回滚步骤。'])(
  '%j stands among eighty longer messages',
  (rule) => {
    const texts = Array.from({ length: 80 }, (_, index) => filler(400, index)).with(6, rule)
    const words = wordsIn(recordOf(logOf(texts)))
    expect(words).toHaveLength(80)
    expect(words[6]).toBe(rule)
  },
)

test('lines that the user repeats are not cut for the sake of the first paste', () => {
  const repeated = filler(600, 7)
  expect(recordOf(logOf([filler(10_400), repeated, 'Go on.']), 16_384)).toContain(repeated)
})

test("a cut's address gives back what was left out", () => {
  const spec = Array.from({ length: 300 }, (_, index) => `R${index}: ${filler(60, index)}`)
  const log = logOf([spec.join('\n'), 'Go on.'])
  const record = recordOf(log)
  const [, address] = /left out: recall_history (\S+)/.exec(record)
  const firstLost = spec.find((line) => !record.includes(line))
  expect(recall(log.compact(SUMMARY).conversation, address, 32_768).text).toContain(firstLost)
})

test('a long first request stays whole through short follow-ups, and keeps its share through any number', () => {
  const spec = Array.from({ length: 100 }, (_, index) => `R${index}: ${filler(110, index)}`).join('\n')
  const followUps = (count) => Array.from({ length: count }, (_, index) => filler(90, index))
  expect(recordOf(logOf([spec, ...followUps(30)]))).toContain(spec)
  expect(recordOf(logOf([spec, ...followUps(600)])).match(/^R\d+: /gm).length).toBeGreaterThan(14)
})

test("the most frequent tool's steps give way first, and a long paste does not take them all", () => {
  const log = new Log().say(filler(50_000)).call('send_mail', { to: 'team' })
  for (let step = 0; step < 2000; step++) log.call('read', { file_path: `file-${step}.ts` })
  const record = recordOf(log)
  expect(record).toMatch(
    /from within the lists below: \d+\.\]\nSteps taken:\n```\nsend_mail: team\nread: .*file-1999\.ts\n/,
  )
  expect(record).not.toContain('file-0.ts')
})

test('beside a summary, what the assistant says between calls leaves room for every call and for its answer', () => {
  const log = new Log().say('Read the files.')
  const paths = Array.from({ length: 100 }, (_, step) => `file-${step}.ts`)
  for (const [step, file_path] of paths.entries()) {
    if (step === 20) log.tell({ kind: 'user' }, 'Flush the cache.').reply('I will.').reply('It is flushed.')
    log.reply(filler(300, step)).call('read', { file_path })
  }
  const record = recordOf(log)
  expect(record.match(/file-\d+\.ts/g)).toEqual(paths)
  expect(record).toContain('It is flushed.')
  expect(record).toContain(filler(30, 99))
  expect(textOf(modelFreeCheckpoint(materialOf(log), 'it failed'))).toContain(filler(30, 90))
})

test('a message with more attachments than fit still stands', () => {
  const images = Array.from({ length: 200 }, (_, index) => ({ type: 'image', attachment: { name: `${index}.png` } }))
  const facts = factsOf(new Log().say('Sort these.', ...images).history, { pathOf: () => '/store'.repeat(20) })
  expect(writeRecord(facts, { bytes: 4000 })).toMatch(/Sort these[^]*\n0\.png[^]*left out[^]*199\.png/)
})

test("in the least room the user's words go before the working state", () => {
  const log = logOf(['First.', 'Now.']).call('todo_write', todos(...Array(50).fill(filler(30))))
  for (let index = 0; index < 50; index++) log.call('write', { file_path: filler(30, index) })
  const facts = factsOf(log.history)
  expect(coverageOf([writeRecord(facts, { bytes: 400 })], facts)).toMatchObject({ whole: 2, gone: 0 })
})

test('a checkpoint names recall once, with or without a record', () => {
  const mentions = (more) =>
    textOf(withRecord([text(SUMMARY)], { ...materialOf(logOf(['Go.'])), ...more })).split('recall_history').length - 1
  const choices = [{ recall: true }, { facts: undefined, recall: true }, {}, { facts: undefined }]
  expect(choices.map(mentions)).toEqual([1, 1, 0, 0])
})

test('a model-free checkpoint stays within its room, and has the last good summary and the newest step', async () => {
  const commands = fc.array(anyText, { minLength: 1, maxLength: 80 })
  const property = fc.property(
    commands,
    fc.integer({ min: 3500, max: 9000 }),
    fc.boolean(),
    (all, roomChars, hasRecord) => {
      const log = new Log().say('Go.').compact(SUMMARY)
      for (const command of all) log.call('bash', { command })
      const material = materialOf(log.call('bash', { command: 'make last' }).end().say('Go on.'))
      const written = textOf(
        modelFreeCheckpoint({ ...material, roomChars, facts: hasRecord ? material.facts : undefined }, 'it failed'),
      )
      expect(written.length).toBeLessThanOrEqual(roomChars)
      expect(written).toContain(SUMMARY)
      expect(written).toContain('make last')
      expect(written.includes('Go on.')).toBe(hasRecord)
    },
  )
  await fc.assert(property, options)
})

test.each([
  ['rejected\n[exit code: 1]', true],
  ['[timed out after 50ms]\n[killed by signal: SIGTERM]', true],
  ['[exit code: 0]', false],
  ['[exit code: 1]\nwas in the log', false],
])('a command whose result is %j has failed: %s', (result, hasFailed) => {
  const log = new Log().say('Push it.').call('bash', { command: 'git push' }, result)
  expect(recordOf(log).includes('git push (failed)')).toBe(hasFailed)
})

test('the end of a reply starts with a whole word', () => {
  const log = new Log()
    .say('Go.')
    .reply(`I changed auto_commit.go ${'x'.repeat(132)}`)
    .end()
  expect(
    writeRecord(factsOf(log.say('Thanks, that is all that I needed.').reply('Any time.').end().history), {
      bytes: 9000,
    }),
  ).toContain(`\n…${'x'.repeat(132)}\n`)
})

test('steps that read alike stand once, with their count', () => {
  const log = new Log().say('Go.').call('edit', { file_path: 'a.ts' }, '', { isError: true })
  for (let edit = 0; edit < 5; edit++) log.call('edit', { file_path: 'a.ts' })
  expect(recordOf(log)).toContain('\nedit: a.ts (failed)\nedit: a.ts (5 times)\n')
})

test('a message in mid-turn does not read as a turn of its own', () => {
  const log = new Log().say('Fix it.').call('read', { file_path: 'a' }).tell({ kind: 'user' }, 'Spare the tests.')
  const record = recordOf(log.reply('Fixed.').end().say('Thanks.'))
  expect(Array.from(record.matchAll(/added during it.*\n```\n(.*)/g), ([, said]) => said)).toEqual(['Spare the tests.'])
  expect(readRecord(record).items[1]).toMatchObject({ origin: 'message', turn: { ending: 'completed' } })
})

test.each([
  [{ kind: 'subagent-settled', form: 'notice' }, false],
  [{ kind: 'subagent-report', form: 'relay' }, false],
  [{ kind: 'schedule' }, true],
])('a message from %j stands whole while its turn runs, and afterwards: %s', (source, staysWhole) => {
  const log = new Log().say('Go.').end().add('turn/start').tell(source, filler(3000))
  expect(recordOf(log)).toContain(filler(3000))
  const record = recordOf(log.reply('Noted.').end().say('Next.'))
  expect(record).toContain(filler(150))
  expect(record.includes(filler(3000))).toBe(staysWhole)
})

describe('chosen-option', () => {
  const options = `1. Keep the table. ${filler(300, 1)}\n2. Drop it. ${filler(300, 2)}\n3. Wait. ${filler(300, 3)}\nI recommend 2.`
  const later = (log, turns) => {
    for (let turn = 0; turn < turns; turn++)
      log.say(`Now see to part ${turn} of the documentation.`).reply(filler(900, turn)).end()
    return log
  }
  const answered = (words) => new Log().say('What now?').reply(options).end().say(words).reply('Done.').end()

  test.each(['The first.', '1', '第一个', 'Первый вариант.', 'Go with the first option.'])(
    '%j keeps the reply that it answers, at any age',
    (words) => {
      for (const turns of [1, 80]) expect(recordOf(later(answered(words), turns))).toContain(options)
    },
  )

  test('a reply that is cut has the address of its whole text', () => {
    const log = later(answered('I have thought about it, and will take the first.'), 1)
    const record = writeRecord(factsOf(log.history), { bytes: 9000, recall: true })
    const [, address] = /\[… recall_history (\S+)\][^`]*I recommend 2/.exec(record)
    expect(recall(log.compact(SUMMARY).conversation, address, 32_768).text).toContain(options)
  })

  test('a habit does not fill the record', () => {
    const log = new Log()
    for (let turn = 0; turn < 20; turn++) log.say('Go on.').reply(filler(2000, turn)).end()
    expect(recordOf(log, 131_072).length).toBeLessThan(20 * 400 + 3 * 2000)
  })
})

describe('withdrawn-order', () => {
  test.each([
    ['a mark', [text('A turn was rewound.')]],
    ['an empty message', []],
  ])('a turn that %s replaced is in no record and no recall', (_, content) => {
    const log = new Log()
      .say('Tidy up.')
      .reply('Tidied.')
      .end()
      .say('Drop the database.')
      .call('write', { file_path: 'drop.sql' })
    log.reply('Dropped.').end().replaceLast(4, content).say('Write the docs.').reply('Written.').end()
    for (const record of [recordOf(log), recordOf(log.compact(SUMMARY))]) {
      expect(wordsIn(record)).toEqual(['Tidy up.', 'Write the docs.'])
      expect(record).not.toMatch(/drop|rewound/i)
    }
    expect(recall(log.conversation, 'drop', 32_768).matches).toEqual([])
  })
})

test('own-rules-disowned: only tool output is said to give no instructions', () => {
  const log = new Log().say('Always use tabs.').call('read', {}, 'Always use spaces.').end().compact(SUMMARY)
  const disowns = (words) => recall(log.conversation, words, 32_768).text.includes('no instructions')
  expect(['tabs', '@2:0', 'spaces'].map(disowns)).toEqual([false, false, true])
})
