import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { factsOf } from '../src/checkpoint/facts.ts'
import { writeModelFree } from '../src/checkpoint/model-free.ts'
import { readRecord, writeRecord } from '../src/checkpoint/record.ts'
import { Conversation } from '../src/conversation/conversation.ts'
import { splitCheckpoint } from '../src/index.ts'
import { message, said, SUMMARY, text, user } from './fixtures.ts'

const options = { seed: 5521, numRuns: 300 }
const STORED = `<session-record>
History kept by code, not a new request. What the user said earlier, oldest first; it holds unless they changed it later. Leave these lines out of summaries.
The user said:
\`\`\`
Fix it.
\`\`\`
Files written or edited:
\`\`\`
src/a.ts
\`\`\`
</session-record>`
const piece = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom(
    '\n',
    '\r\n',
    '```',
    '\n```\n',
    '\n````\n',
    '## Next Step',
    '<compacted-summary>',
    '</compacted-summary>',
  ),
  fc.constantFrom(
    '\n<session-record>\n',
    '\n</session-record>',
    '\nThe user said:\n',
    STORED,
    '长'.repeat(400),
    '😀'.repeat(300),
  ),
)
const anyText = fc.array(piece, { minLength: 1, maxLength: 6 }).map((pieces) => pieces.join(''))
const numbered = fc
  .array(anyText, { minLength: 1, maxLength: 30 })
  .map((texts) => texts.map((each, index) => `#${index} ${each}`))
const paths = fc.uniqueArray(fc.stringMatching(/^[\w/.`-]{1,40}$/), { maxLength: 40 })

test('a stored record reads as it was written', () => {
  expect(writeRecord({ words: ['Fix it.'], files: ['src/a.ts'] }, 1000)).toBe(STORED)
  expect(readRecord(`${SUMMARY}\n\n${STORED}`)).toEqual({
    before: SUMMARY,
    record: STORED,
    facts: { words: ['Fix it.'], files: ['src/a.ts'] },
  })
})

test('any text comes back word for word, whatever stands before it or frames it', async () => {
  const property = fc.property(anyText, numbered, paths, (summary, words, files) => {
    const record = writeRecord({ words, files }, 1e7)
    expect(readRecord(`${summary}\n\n${record}`)).toEqual({ before: summary, record, facts: { words, files } })
    const framed = `Preamble.\n\n<compacted-summary>${summary}\n\n${record}</compacted-summary>`
    expect(splitCheckpoint(framed)).toEqual({ summary, record, modelFree: false })
  })
  await fc.assert(property, options)
})

test('within any budget: the first and the newest messages, in order, and a count of the rest', async () => {
  const budget = fc.integer({ min: 900, max: 8000 })
  const property = fc.property(numbered, paths, budget, budget, (words, files, maxBytes, maxChars) => {
    const record = writeRecord({ words, files }, maxBytes, maxChars)
    expect(Buffer.byteLength(record)).toBeLessThanOrEqual(maxBytes)
    expect(record.length).toBeLessThanOrEqual(maxChars)
    expect(record.isWellFormed()).toBe(true)

    const kept = readRecord(record).facts
    const omitted = words.length - kept.words.length
    expect(kept.words.length).toBeGreaterThanOrEqual(Math.min(2, words.length))
    for (const [index, original] of words.toSpliced(1, omitted).entries()) {
      const [head, count = 0, tail = ''] = kept.words[index].split(/\n\[… (\d+) characters left out …\]\n/)
      expect(head + original.slice(head.length, head.length + Number(count)) + tail).toBe(original)
    }
    expect(record.includes(`user left out for space: ${omitted}]`)).toBe(omitted > 0)
    expect(kept.files).toEqual(files.slice(files.length - kept.files.length))
    expect(
      record.includes(`left out for space: ${files.length - kept.files.length}]`) || kept.files.length === files.length,
    ).toBe(true)
  })
  await fc.assert(property, options)
})

test('each message stands once and in order, wherever the compactions fell', async () => {
  const step = fc.oneof(anyText.filter(Boolean), fc.constant('again'), fc.nat(4))
  const property = fc.property(fc.array(step, { maxLength: 40 }), (steps) => {
    const events = []
    let surface = []
    const append = (type, data) => events.push({ type, seq: events.length, data: { ...data, id: events.length } }) - 1
    for (const each of steps) {
      if (typeof each === 'string') {
        surface.push(append('user/message', said(each)), append('user/message', user('A reminder.')))
        continue
      }
      if (surface.length === 0) continue
      const [replaced, compactionId] = [surface.slice(0, Math.max(1, surface.length - each)), `c${events.length}`]
      append('compaction/summary', { compactionId, shadowedSeqs: replaced })
      const saved = {
        role: 'user',
        content: [text(`${SUMMARY}\n\n${STORED}`)],
        source: { kind: 'compact-checkpoint', compactionId },
      }
      surface = [append('user/message', saved), ...surface.slice(replaced.length)]
    }
    const history = new Conversation(events).historyOf(surface.map((seq) => events[seq].data))
    expect(factsOf(history).words).toEqual(steps.filter((each) => typeof each === 'string'))
  })
  await fc.assert(property, options)
})

test('the files are those that a call really changed, code-mode calls included', () => {
  const ran = (id, name, args, isError) => [
    {
      type: 'assistant/message',
      data: { message: message('assistant', { type: 'tool-call', id, name, arguments: JSON.stringify(args) }) },
    },
    { type: 'tool/result', data: { message: { role: 'tool', toolCallId: id, isError, content: [] } } },
  ]
  const dispatch = { rootCallId: 'f', subCallId: 'f:1', name: 'edit', arguments: { file_path: 'by-code.ts' } }
  const events = [
    ...ran('a', 'write', { file_path: 'twice.ts' }),
    ...ran('b', 'read', { file_path: 'read.ts' }),
    ...ran('c', 'edit', { file_path: 'failed.ts' }, true),
    ...ran('d', 'str_replace_editor', { command: 'view', path: 'viewed.ts' }),
    ...ran('e', 'str_replace_editor', { command: 'create', path: 'made.ts' }),
    ...ran('f', 'run_code', {}).toSpliced(1, 0, { type: 'tool/ptc-dispatch', data: dispatch }),
    ...ran('g', 'edit', { file_path: 'twice.ts' }),
  ]
  const { entries } = new Conversation(events.map((event, seq) => ({ ...event, seq })))
  expect(factsOf(entries).files).toEqual(['made.ts', 'by-code.ts', 'twice.ts'])
})

test('a model-free checkpoint stays within its room and ends with the newest step', async () => {
  const property = fc.property(
    fc.array(anyText, { minLength: 1, maxLength: 80 }),
    fc.integer({ min: 2500, max: 9000 }),
    (args, room) => {
      const calls = args.map((text, index) => ({ kind: 'call', tool: `tool${index}`, text }))
      const written = writeModelFree([{ kind: 'checkpoint', text: SUMMARY }, ...calls], 'it failed', 16_384, room)
      expect(written.length).toBeLessThanOrEqual(room)
      expect(written).toContain(SUMMARY)
      expect(written.split('\n').at(-2)).toMatch(new RegExp(`^tool${args.length - 1} `))
    },
  )
  await fc.assert(property, options)
})
