import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { withRecord } from '../src/checkpoint/assemble.ts'
import { recordBudget, writeRecord } from '../src/checkpoint/budget.ts'
import { coverageOf } from '../src/checkpoint/coverage.ts'
import { writeModelFree } from '../src/checkpoint/model-free.ts'
import { readRecord } from '../src/checkpoint/record.ts'
import { splitCheckpoint } from '../src/index.ts'
import { SUMMARY, text } from './fixtures.ts'

const options = { seed: 5521, numRuns: 300 }
/** As release 0.1.0 wrote it. */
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
const NO_STATE = { goal: [], todos: [], skills: [], running: [], files: [], question: [] }
const decision = fc.record({
  road: fc.constantFrom('message', 'parent', 'goal', 'answer', 'plan-feedback'),
  text: anyText,
  ending: fc.constantFrom('answered', 'stopped', 'broken-off'),
  asked: fc.option(anyText.filter(Boolean), { nil: undefined }),
  attachments: fc.array(fc.constantFrom('spec.md: /a/spec.md', '```'), { maxLength: 1 }),
})
const anyFacts = fc.record({
  decisions: fc
    .array(decision, { minLength: 1, maxLength: 40, size: 'max' })
    .map((all) => all.map((each, index) => ({ ...each, text: `#${index} ${each.text}` }))),
  state: fc
    .record({
      files: fc.uniqueArray(fc.stringMatching(/^[\w/.`-]{1,40}$/), { maxLength: 40 }),
      todos: fc.array(anyText),
    })
    .map((state) => ({ ...NO_STATE, ...state })),
})
const CUT = /\n\[… (\d+) characters left out(?:; use recall_history)? …\]\n/

/** The last one is in progress. */
const factsFrom = (texts) => ({
  decisions: texts.map((text, index) => ({
    road: 'message',
    text,
    ending: index === texts.length - 1 ? 'in-progress' : 'answered',
    attachments: [],
  })),
  state: NO_STATE,
})
const filler = (chars, seed = 0) =>
  Array.from({ length: chars }, (_, index) => `step ${seed}.${index} ran`)
    .join(' ')
    .slice(0, chars)
const in32k = (texts) => writeRecord(factsFrom(texts), { bytes: recordBudget(32_768), recall: true })

test('a record of the first release is read whole', () => {
  expect(readRecord(`${SUMMARY}\n\n${STORED}`)).toMatchObject({
    before: SUMMARY,
    record: STORED,
    decisions: [{ road: 'message', text: 'Fix it.' }],
    files: ['src/a.ts'],
  })
})

test('any text comes back word for word, whatever stands before it or frames it', async () => {
  const property = fc.property(anyText, anyFacts, (summary, facts) => {
    const record = writeRecord(facts, { bytes: 1e7 })
    const { before, decisions, files } = readRecord(`${summary}\n\n${record}`)
    expect([before, decisions, files]).toEqual([summary, facts.decisions, facts.state.files])
    const framed = `Preamble.\n\n<compacted-summary>${summary}\n\n${record}</compacted-summary>`
    expect(splitCheckpoint(framed)).toEqual({ summary, record, modelFree: false })
  })
  await fc.assert(property, { ...options, numRuns: 100 })
})

test('within any budget: in order, once each, every cut marked and counted, and nothing binding above a gap', async () => {
  const budget = fc.integer({ min: 2500, max: 12_000 })
  const property = fc.property(anyFacts, budget, budget, fc.boolean(), (facts, bytes, chars, recall) => {
    const record = writeRecord(facts, { bytes, chars, recall })
    expect(Buffer.byteLength(record)).toBeLessThanOrEqual(bytes)
    expect(record.length).toBeLessThanOrEqual(chars)
    expect(record.isWellFormed()).toBe(true)
    expect(record.includes('recall_history')).toBe(recall)

    const originals = facts.decisions.map(({ text }) => text)
    const kept = readRecord(record).decisions.map(({ text }) => ({ text, at: parseInt(text.slice(1)) }))
    const places = kept.map(({ at }) => at)
    expect(places).toEqual([...new Set(places)].sort((a, b) => a - b))
    expect(places).toContain(originals.length - 1)
    for (const { text, at } of kept) {
      const [head, count = 0, tail = ''] = text.split(CUT)
      expect(head + originals[at].slice(head.length, head.length + Number(count)) + tail).toBe(originals[at])
    }

    const gone = [...originals.keys()].filter((at) => !places.includes(at))
    const cut = kept.filter(({ text, at }) => text !== originals[at]).length
    expect(coverageOf(record, facts)).toMatchObject({ whole: kept.length - cut, cut, gone: gone.length })
    expect(record.includes(`user left out for space: ${gone.length}`)).toBe(gone.length > 0)
    const outlived = places.filter((at) =>
      gone.some((later) => later > at && originals[later].length < originals[at].length),
    )
    expect(outlived.filter((at) => at > 0)).toEqual([])
    if (outlived.length > 0) expect(record).toMatch(/may be outdated\):\n`+\n#0 /)
  })
  await fc.assert(property, { ...options, numRuns: 200 })
})

test('the budget is an eighth of the window, less where the next step would compact again', () => {
  const tokens = [[32_768], [1e6], [16_384, 3000], [16_384, -500]].map((given) => recordBudget(...given) / 4)
  expect(tokens).toEqual([4096, 20_000, 1500, 1024])
})

test('a wish outlasts the pastes after it', () => {
  const logs = Array.from({ length: 9 }, (_, index) => filler(2048, index))
  expect(in32k(['Hello.', 'Never touch the lockfile.', ...logs])).toContain('Never touch the lockfile.')
})

test('in a long day every message stays, a rule and a withdrawal among them', () => {
  const texts = Array.from({ length: 80 }, (_, index) => filler(400, index))
  texts[0] = `You may force-push. ${texts[0]}`
  texts[6] = `Rule: every migration needs a down step. ${texts[6]}`
  texts[11] = `${texts[11]} From now on, never force-push again.`
  expect(in32k(texts)).toMatch(/may force-push[^]*needs a down step[^]*never force-push again/)
  expect(coverageOf(in32k(texts), factsFrom(texts))).toMatchObject({ whole: 2, cut: 78, gone: 0 })
})

test.each([
  ['Every migration must have a down step, and that step is tested on staging first.', 'Do not force-push any more.'],
  ['每个迁移都必须有回滚步骤。', '以后不要再强制推送了。'],
])('a cut spares %j and %j, wherever they stand in their messages', (rule, withdrawal) => {
  const texts = Array.from({ length: 80 }, (_, index) => filler(400, index))
  texts[6] = `${rule} ${texts[6]}`
  texts[11] = `${filler(200)}. ${withdrawal} ${filler(200)}`
  const { decisions } = readRecord(in32k(texts))
  expect(decisions).toHaveLength(80)
  expect(decisions[6].text).toContain(rule)
  expect(decisions[11].text.split(CUT)).toContain(` ${withdrawal}`)
})

test('among 300 messages, a withdrawal in a long one stands as long as the short permission before it', () => {
  const texts = Array.from({ length: 300 }, (_, index) => filler(50 + (index % 9) * 45, index))
  texts[1] = 'You may force-push.'
  texts[11] = `${filler(200)}. Do not force-push any more. ${filler(200)}`
  expect(in32k(texts)).toMatch(/You may force-push[^]*Do not force-push any more[^]*left out for space/)
})

test('a message with more attachments than fit still stands', () => {
  const facts = factsFrom(['Sort these.'])
  facts.decisions[0].attachments = Array.from({ length: 200 }, (_, index) => `${index}.png: /${'store/'.repeat(20)}`)
  expect(writeRecord(facts, { bytes: 4000 })).toMatch(/Sort these[^]*\n0\.png[^]*left out[^]*199\.png/)
})

test('a long first request stays whole through short follow-ups, and keeps its share through any number', () => {
  const spec = Array.from({ length: 100 }, (_, index) => `R${index}: ${filler(114, index)}`).join('\n')
  const followUps = (count) => Array.from({ length: count }, (_, index) => filler(90, index))
  expect(in32k([spec, ...followUps(30)])).toContain(spec)
  expect(in32k([spec, ...followUps(600)]).match(/^R\d+: /gm).length).toBeGreaterThan(14)
})

test("the assistant's replies do not crowd out the user's words", () => {
  const facts = factsFrom([filler(12_000), ...Array.from({ length: 30 }, () => 'Yes.')])
  for (const decision of facts.decisions.slice(1)) decision.asked = `${filler(780)} Shall I drop it?`
  const [first, ...rest] = readRecord(writeRecord(facts, { bytes: recordBudget(32_768) })).decisions
  expect(first.text.length).toBeGreaterThan(9000)
  expect(rest.filter(({ asked }) => asked.endsWith('Shall I drop it?'))).toHaveLength(30)
})

test("in the least room the user's words go before the working state", () => {
  const lines = Array.from({ length: 50 }, (_, index) => filler(30, index))
  const state = { ...NO_STATE, todos: lines, files: lines, skills: lines, running: lines }
  const facts = { ...factsFrom(['First.', 'Now.']), state }
  const record = writeRecord(facts, { bytes: 700 })
  expect(coverageOf(record, facts)).toEqual({ whole: 2, masked: 0, cut: 0, gone: 0, stateCut: true })
})

test('a checkpoint names recall once, with or without a record', () => {
  const material = { history: [], roomChars: 9000, recordBytes: 9000, windowTokens: 32_768 }
  const mentions = (more) =>
    JSON.stringify(withRecord([text(SUMMARY)], { ...material, ...more })).split('recall_history').length - 1
  const facts = factsFrom(['Go.'])
  expect([{ facts, recall: true }, { recall: true }, { facts }, {}].map(mentions)).toEqual([1, 1, 0, 0])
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
      expect(written.split('\n').at(-2)).toMatch(new RegExp(`^tool${args.length - 1}\\b`))
    },
  )
  await fc.assert(property, options)
})
