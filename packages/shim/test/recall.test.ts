import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { Conversation } from '../src/session/conversation.ts'
import { notice } from '../src/session/messages.ts'
import { answerQuery as recall } from '../src/plugins/recall/answer.ts'
import { readQuotations } from '../src/text/quote.ts'
import { Log } from './log.ts'

const text = (words) => [{ type: 'text', text: words }]
const say = (words) => ({
  type: 'user/message',
  data: { role: 'user', content: text(words), source: { kind: 'user' } },
})
const result = (id, output) => ({
  type: 'tool/result',
  data: { message: { role: 'tool', toolCallId: id, content: text(output) } },
})
function step(output, input = { command: 'make' }, name = 'bash', id = crypto.randomUUID()) {
  const content = [{ type: 'tool-call', id, name, arguments: JSON.stringify(input) }]
  return [{ type: 'assistant/message', data: { message: { role: 'assistant', content } } }, result(id, output)]
}
const conversationOf = (events) =>
  new Conversation(events.flat().map((event, seq) => ({ ...event, seq, time: Date.UTC(2026, 0, 2, 3, 4) })))

/** A session in which a checkpoint has replaced `hidden`. */
function compacted(hidden, visible = []) {
  const data = { role: 'user', content: text('A summary.'), source: { kind: 'compact-checkpoint', compactionId: 'c' } }
  const checkpoint = { type: 'user/message', data, surfaceOp: { start: 1, end: hidden.flat().length } }
  return conversationOf([{ type: 'turn/start', data: { turn: 1 } }, ...hidden, checkpoint, ...visible])
}
const ask = (conversation, query, windowTokens = 128_000) => recall(conversation, query, windowTokens).text
const quotedIn = (answer) => readQuotations(answer.split('\n')).quotations
const numbered = (count, line) => Array.from({ length: count }, (_, at) => line(at)).join('\n')

describe('what is found', () => {
  const noise = numbered(300, (at) => `info: the build step ${at} has no error`)
  const lines = {
    name: 'const delta = computeRoundingDelta(total)',
    path: 'removed src/billing/old_rates.v2.json',
    code: 'error TS2345: Argument of type X',
    chinese: '部署失败：数据库连接超时',
    regex: 'matched (a+)*[x]$ twice',
    german: 'Überweisung ABGELEHNT',
    turkish: 'İstanbul şubesi',
    coloured: 'fail auditLog',
  }
  const output = Object.values(lines).join(`\n${noise}\n`).replace('fail ', '\x1b[31mfail\x1b[0m ')
  const session = compacted([step(output), step(noise)])

  test.each([
    ['Rounding', 'name'],
    ['rounding delta', 'name'],
    ['compute_rounding_delta', 'name'],
    ['/home/me/src/billing/old_rates.v2.json', 'path'],
    ['ts2345', 'code'],
    ['What was the build error about an argument?', 'code'],
    ['超时', 'chinese'],
    ['为什么数据库连不上', 'chinese'],
    ['(a+)*[x]$', 'regex'],
    ['überweisung abgelehnt', 'german'],
    ['İstanbul', 'turkish'],
    ['failing', 'coloured'],
    ['log', 'coloured'],
  ])('%s finds the %s line first', (query, line) => {
    expect(quotedIn(ask(session, query))[0].text.split('\n')).toContain(lines[line])
  })

  test.each(['.*', 'b.ild', 'NO_SUCH_THING_4711', '\\'])('%s matches nothing', (query) => {
    expect(recall(session, query, 128_000)).toEqual({
      matches: [],
      hasMore: false,
      text: expect.stringMatching(/^No line/),
    })
  })

  test('lines that hold only parts of the query are said to', () => {
    expect(ask(session, 'ERR_BUILD_4711')).toContain('No line here holds the whole query')
    expect(ask(session, 'argument ts2345')).not.toContain('whole query')
  })

  test('a rare word outranks two common ones, however old it is', () => {
    const old = compacted([step('quota reached'), step(noise)])
    expect(quotedIn(ask(old, 'build error quota'))[0].text).toBe('quota reached')
  })

  test('the call tells two results apart, and the label says when and where', () => {
    const runs = compacted([step('a\nError: 1\nb', { command: './deploy.sh' }), step('Error: 2')])
    expect(quotedIn(ask(runs, 'deploy error')).find(({ label }) => label.includes('result'))).toEqual({
      label: '@2:0, turn 1, 2026-01-02 03:04 UTC, result of bash (command: ./deploy.sh)',
      text: 'a\nError: 1\nb',
    })
  })

  test("messages and a call's arguments are found, without JSON's escapes", () => {
    const written = compacted([say('Use port 8443.'), step('ok', { content: 'x\nport = "80"\ny' }, 'write')])
    expect(quotedIn(ask(written, 'port'))).toEqual([
      { label: expect.stringContaining('call of write'), text: 'content: x\nport = "80"\ny' },
      { label: expect.stringContaining('message from the user'), text: 'Use port 8443.' },
    ])
  })

  test('a pruned result is found as it was, and what the model still sees is not', () => {
    const prune = { type: 'compaction/prune', data: { shadowedSeqs: [1] } }
    const copy = { ...result('call', 'head … tail'), surfaceOp: { start: 1, end: 1 } }
    const pruned = conversationOf([step('head\nneedle one\ntail', {}, 'bash', 'call'), prune, copy, step('needle two')])
    expect(quotedIn(ask(pruned, 'needle')).map(({ text }) => text)).toEqual(['head\nneedle one\ntail'])
  })

  test('a result that a plugin took back is not found', () => {
    const copy = { ...result('call', '[redacted]'), surfaceOp: { start: 1, end: 1 } }
    expect(ask(conversationOf([step('needle', {}, 'bash', 'call'), copy]), 'needle')).not.toContain('needle')
  })

  test.each([
    ['read', { file_path: 'logs/ci.log' }, '<path>logs/ci.log</path>\n<type>file</type>\n<content>\n'],
    ['bash', { command: 'cat logs/ci.log | head' }, ''],
    ['view', { path: 'src/Makefile' }, '', 'Makefile'],
  ])(
    'recall-a-file: a name gives the start of what %s read, and its address',
    (tool, input, opening, name = 'ci.log') => {
      const lines = Array.from({ length: 900 }, (_, line) => `job ${line} is done`)
      const answer = ask(compacted([step(opening + lines.join('\n'), input, tool), step('ok', input, 'edit')]), name)
      const [first] = quotedIn(answer)
      expect(first.text).toContain(lines.slice(0, 20).join('\n'))
      expect(first.label).toMatch(/^@2:0/)
    },
  )

  test('earlier answers are not found, whether the model, a program or the user asked', () => {
    const first = ask(compacted([step('needle')]), 'needle')
    const [program, printed] = step(first, { code: 'ask()' }, 'run_code', 'root')
    const dispatch = { rootCallId: 'root', subCallId: 'sub', name: 'recall_history', content: text(first) }
    const again = compacted([
      step('needle'),
      step(first, { query: 'needle' }, 'recall_history'),
      [program, { type: 'tool/ptc-dispatch', data: dispatch }, printed],
      [0, 4].map((version) => ({ type: 'user/message', data: notice('id', first, 'Recalled', version) })),
    ])
    expect(ask(again, 'needle')).toBe(first)
  })
})

describe('seeing more', () => {
  const output = numbered(400, (at) => `row ${at} of the 表格 is late`)
  const session = compacted([step(output)])

  test('skip reaches every match', () => {
    const seen = new Set()
    for (let skip = '', more = true; more; more = skip !== undefined) {
      const answer = ask(session, `late ${skip}`)
      for (const [row] of answer.matchAll(/^row \d+/gm)) seen.add(row)
      skip = /skip:\d+/.exec(answer)?.[0]
    }
    expect(seen.size).toBe(400)
  })

  test('addresses read a whole result, line for line', () => {
    const pages = []
    for (let address = '@2:0'; address;) {
      const answer = ask(session, address, 16_384)
      pages.push(quotedIn(answer)[0].text)
      address = /recall (@\S+)$/.exec(answer)?.[1]
    }
    expect(pages.length).toBeGreaterThan(2)
    expect(pages.join('\n')).toBe(output)
  })

  test('a very long line is cut around the match', () => {
    const minified = compacted([step(`${'{"a":1},'.repeat(5000)}{"needle":7},${'{"b":2},'.repeat(5000)}`)])
    expect(quotedIn(ask(minified, 'needle'))[0].text).toMatch(/^….{200,300}"needle":7.{200,300}…$/)
  })
})

describe('text comes back exactly', () => {
  /** All of a passage, as a model would put its parts together. */
  function readAll(session, address) {
    let whole = ''
    while (address) {
      const answer = ask(session, address, 16_384)
      const ending = answer.split('\n').at(-1)
      whole += quotedIn(answer)[0]?.text ?? ''
      if (ending.startsWith('To read on')) whole += '\n'
      address = /recall (@\S+)$/.exec(ending)?.[1]
    }
    return whole
  }

  test('recall-alters-code: code and credentials, by words and by address', () => {
    const file = `password: SecretStr\nconnect(user=name, password=db_pw)\nDB_PASSWORD=Zq8vLm2Rw7Xk`
    const session = compacted([step(file, { file_path: 'db.py' }, 'read')])
    for (const query of ['password', 'Zq8vLm2Rw7Xk', '@2:0']) expect(quotedIn(ask(session, query))[0].text).toBe(file)
  })

  test('a file with CRLF keeps its line ends around a match', () => {
    const file = 'all:\r\n\tcc -o `needle` a.c\r\nclean:'
    expect(quotedIn(ask(compacted([step(file)]), 'needle'))[0].text).toBe(file)
  })

  test('a long number in a call is not rounded', () => {
    const [call, answer] = step('ok')
    call.data.message.content[0].arguments = '{"id":1234567890123456789,"parent":null}'
    expect(readAll(compacted([[call, answer]]), '@1:0')).toBe('id: 1234567890123456789\nparent: null')
  })

  test('a message, a written file and a result, over any number of parts', async () => {
    const piece = fc.oneof(
      fc.constantFrom('\n', '\r\n', '\t', '  ', '\n```\n', '`', '\\n', '"', '\f', '\u200f', '…', '😀'.repeat(700)),
      fc.string({ unit: 'grapheme' }),
    )
    const property = fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
      const file = `a${pieces.join('')}`
      const coloured = `\x1b[1m\r${file}`
      const session = compacted([say(coloured), step(file, { content: coloured }, 'write')])
      const read = ['@1:0', '@2:0', '@3:0'].map((address) => readAll(session, address))
      expect(read).toEqual([coloured, `content: ${coloured}`, file])
    })
    await fc.assert(property, { seed: 24, numRuns: 100 })
  })
})

test.each([
  [undefined, 'as a string'],
  [['words'], 'as a string'],
  [' \n', 'as a string'],
  ['word '.repeat(200), 'over 500 characters'],
  ['needle skip:9', 'No more lines'],
  ['@2:999', 'has ended'],
])('the query %j gets a plain answer', (query, answer) => {
  expect(recall(compacted([step('needle')]), query, 128_000)).toEqual({
    matches: [],
    hasMore: false,
    text: expect.stringContaining(answer),
  })
})

test('before any compaction it says that nothing is hidden', () => {
  expect(ask(conversationOf([step('needle')]), 'needle')).toContain('Nothing is hidden')
})

test('any text comes back inside its quotation, well formed, and within the size', async () => {
  const piece = fc.oneof(
    fc.constantFrom('\n', '\n```\n', '````', '\n## Next Step\n', '\x1b[2J', '\u202e', '😀'.repeat(400), ' needle '),
    fc.string({ unit: 'binary' }),
  )
  const output = fc.array(piece, { maxLength: 30 }).map((pieces) => `needle ${pieces.join('')}`)
  const property = fc.property(
    fc.array(output, { minLength: 1, maxLength: 8 }),
    fc.constantFrom('needle', '@2:0'),
    fc.integer({ min: 4096, max: 40_000 }),
    (outputs, query, windowTokens) => {
      const answer = ask(compacted(outputs.map((text) => step(text))), query, windowTokens)
      expect(Buffer.byteLength(answer)).toBeLessThan(Math.min(6000, windowTokens / 4))
      expect(answer.isWellFormed()).toBe(true)
      if (query === 'needle') expect(answer).not.toMatch(/[^\P{Cc}\r\n\t]|\p{Bidi_Control}/u)
      const outside = answer.replace(/^@\d.*\n(`{3,})\n[^]*?\n\1\n\n/gm, '')
      expect(outside).toMatch(/^Quoted from the history .*\n\n(?:To read on|The last line|That is its end).*$/)
    },
  )
  await fc.assert(property, { seed: 20, numRuns: 150 })
})

test('a short part inside a word is found where no word starts with it', () => {
  const { conversation } = new Log().say('Go').call('bash', {}, 'mysqldump: error 1045').compact('Gone.')
  expect(recall(conversation, 'dump', 32_768).text).toContain('mysqldump: error 1045')
})
