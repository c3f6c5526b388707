import { describe, expect, test } from 'vitest'
import { verdictOn } from '../src/checkpoint/verdict.ts'
import { expectationOf, judge } from '../src/index.ts'
import {
  BODIES,
  checkpoint,
  compactionRequest,
  INSTRUCTION,
  SUMMARY,
  text,
  TITLES,
  toolTurn,
  user,
} from './fixtures.ts'
import {
  ANNOUNCEMENTS,
  BRIEF_ACCOUNTS,
  NO_SUMMARIES,
  ORDINARY_TURNS,
  OTHER_FORMS,
  REAL_SUMMARIES,
  UNUSUAL_SUMMARIES,
} from './replies.ts'

const causeOf = (reply, expectation) => judge({ content: [text(reply)] }, expectation).cause
const asking = (instruction) => expectationOf(compactionRequest({ messages: [user('Hello'), user(instruction)] }))
const after = (...history) => expectationOf(compactionRequest({ messages: [...history, user(INSTRUCTION)] }))
const dsh = expectationOf(compactionRequest())

test.each(Object.entries({ ...REAL_SUMMARIES, ...UNUSUAL_SUMMARIES }))(
  'accepts a real summary unchanged: %s',
  (_, summary) => {
    for (const expectation of [dsh, undefined]) {
      expect(judge({ content: [text(summary)] }, expectation)).toEqual({ ok: true, content: [text(summary)] })
    }
  },
)

describe.each(Object.entries(NO_SUMMARIES))('%s', (cause, replies) => {
  test.each(replies)('%#', (reply) => expect(causeOf(reply, dsh), reply).toBe(cause))
})

test.each(ORDINARY_TURNS)('refuses an ordinary turn: %#', (turn) => {
  for (const expectation of [dsh, undefined]) expect(causeOf(turn, expectation), turn).toBe('not-checkpoint')
})

const storedAs = (reply, calledTool = false) => verdictOn({ text: reply, calledTool, byDshEngine: true }).kind

test.each(Object.entries(BRIEF_ACCOUNTS))('a sentence or two is refused, but stands once stored: %s', (_, reply) => {
  expect([causeOf(reply, dsh), storedAs(reply), storedAs(reply, true)]).toEqual(['not-checkpoint', 'summary', 'junk'])
})

test.each(Object.entries(OTHER_FORMS))('another form stands once stored, or after a reminder: %s', (_, reply) => {
  const asked = after(user('Fix the flaky login test.'), user('修复不稳定的登录测试'), ...toolTurn('a', 'ok'))
  const causes = [asked, { ...asked, acceptsAnyForm: true }].map((expectation) => causeOf(reply, expectation))
  expect([...causes, storedAs(reply)]).toEqual(['not-checkpoint', undefined, 'summary'])
})

test('a reminder does not excuse a remark, an answer to the user, empty sections or text about something else', () => {
  const empty = checkpoint({ bodies: TITLES.map((_, index) => (index ? '(none)' : 'There is nothing to summarize.')) })
  const answer = `${ORDINARY_TURNS[0]} ${OTHER_FORMS['plain prose']}`
  for (const reply of [
    ...ANNOUNCEMENTS,
    answer,
    empty,
    INSTRUCTION,
    OTHER_FORMS['plain prose'].replaceAll(/flaky|login/g, 'x'),
  ])
    expect(causeOf(reply, { ...dsh, acceptsAnyForm: true }), reply).toBe('not-checkpoint')
})

test.each(ANNOUNCEMENTS)('the announcement of a step is junk, stored or not: %s', (reply) => {
  expect([causeOf(reply, dsh), storedAs(reply)]).toEqual(['not-checkpoint', 'junk'])
})

test("a stored paragraph may be what another plugin's instruction asked for", () => {
  const paragraph = 'Twelve notes, read in order. Four are through. None had an error. The code is ORCHID-7391.'
  expect([causeOf(paragraph, dsh), storedAs(paragraph)]).toEqual(['not-checkpoint', 'summary'])
})

test('a call, a cut or reasoning outweighs text that looks right', () => {
  const call = { type: 'tool-call', name: 'read', arguments: '{}' }
  const reasoning = { type: 'reasoning', text: SUMMARY }
  expect(judge({ content: [text(SUMMARY), call] }).cause).toBe('tool-call')
  expect(judge({ content: [text(SUMMARY)], finish: { kind: 'tool-calls' } }).cause).toBe('tool-call')
  expect(judge({ content: [text(SUMMARY)], finish: { kind: 'max-tokens' } }).cause).toBe('truncated')
  expect(judge({ content: [reasoning] }).cause).toBe('reasoning-only')
  expect(judge({ content: [reasoning], finish: { kind: 'max-tokens' } }).cause).toBe('reasoning-only')
})

test.each(['<think>secret</think>', 'secret\n</think>\n\n', '<|channel|>analysis secret<|channel|>final<|message|>'])(
  'inline reasoning is moved out of the summary: %j',
  (reasoning) => {
    const { content } = judge({ content: [text(reasoning + SUMMARY)] })
    expect(content).toEqual([{ type: 'reasoning', text: 'secret' }, text(SUMMARY)])
  },
)

test('reasoning is taken off once, and the rest stays byte for byte', () => {
  const rest = `${UNUSUAL_SUMMARIES['think block in the middle'].replaceAll('\n', '\r\n')}\n `
  expect(judge({ content: [text(`<think>a</think>\n${rest}`)] }).content.at(-1)).toEqual(text(rest))
  const drafted = judge({
    content: [text(`A draft:\n${checkpoint({ titles: TITLES.slice(0, 2) })}\n</think>\n${SUMMARY}`)],
  })
  expect(drafted.content.at(-1)).toEqual(text(SUMMARY))
})

describe('with the history in view', () => {
  const record = '<session-record>\nFix the flaky login test.\n</session-record>'
  const previous = `An earlier span, condensed.\n\n<compacted-summary>\n${SUMMARY}\n\n${record}\n</compacted-summary>`
  const worked = after(user(previous), ...toolTurn('b', 'ok'))

  test.each([SUMMARY, previous, `${SUMMARY}\n${record}`, `Sure, here it is:\n${SUMMARY.replaceAll('- ', '* ')}`])(
    'the previous checkpoint is no new summary: %#',
    (reply) => expect(causeOf(reply, worked)).toBe('not-checkpoint'),
  )

  test('one line of progress makes it one', () => {
    expect(causeOf(checkpoint({ bodies: BODIES.with(5, 'Read b.txt.') }), worked)).toBeUndefined()
    expect(causeOf(`${SUMMARY}\n- Read b.txt.\n${record}`, worked)).toBeUndefined()
  })

  test.each([
    ['The user wants a summary, but the conversation has nothing in it.', () => '(none)'],
    [BODIES[0], () => '(none)'],
    ['Der Nutzer möchte den Test reparieren.', () => 'Leerer Abschnitt'],
    ['用户需要一份总结。', () => '没有内容'],
  ])('sections that are all empty are no summary of steps: %s', (first, empty) => {
    const reply = checkpoint({ bodies: TITLES.map((_, index) => (index ? empty() : first)) })
    expect(causeOf(reply, after(user(first), ...toolTurn('a', 'ok')))).toBe('not-checkpoint')
  })

  test('they are one of a conversation that has only a request so far', () => {
    const reply = checkpoint({ bodies: TITLES.map((_, index) => (index ? '(none)' : BODIES[0])) })
    for (const expectation of [after(user(BODIES[0])), undefined]) expect(causeOf(reply, expectation)).toBeUndefined()
  })

  test('the padding of a table is no loop', () => {
    const table = `| ${'File'.padEnd(300)} |\n|${'-'.repeat(302)}|\n| ${'b.txt'.padEnd(300)}`
    expect(causeOf(`${SUMMARY}\n\n${table}|\n|${' '.repeat(302)}|`, dsh)).toBeUndefined()
  })

  test('it may stay the same when no work was done since', () => {
    expect(causeOf(SUMMARY, after(user(previous), user('Thanks')))).toBeUndefined()
  })

  test('a file that was read is no summary, however much it looks like one', () => {
    const numbered = SUMMARY.split('\n').map((line, index) => `${index + 1}: ${line}`)
    expect(causeOf(SUMMARY, after(user('Go'), ...toolTurn('a', numbered.join('\n'))))).toBe('not-checkpoint')
  })

  test("the template's brackets may hold the model's own words", () => {
    expect(causeOf(checkpoint({ bodies: BODIES.map((body) => `[${body}]`) }), dsh)).toBeUndefined()
  })
})

test('an excerpt is short and inert', () => {
  const { excerpt } = judge({ content: [text(`\x1b[2J\u202e\u009b\n${'😀'.repeat(500)}`)] })
  expect(excerpt).toMatch(/^\\u001b\[2J\\u202e\\u009b\\n(?:😀){113}…$/u)
})

describe("another engine's instruction", () => {
  const prose = 'The login test is flaky; the retry loop is half rewritten.'

  test('free form', () => {
    const expectation = asking('Summarize the above in a paragraph. Keep any JSON as it is.')
    const summaries = [prose, `Sure, here is the summary:\n${prose}`, '用户要求修复登录测试，目前已完成一半。', SUMMARY]
    for (const summary of summaries) expect(causeOf(summary, expectation), summary).toBeUndefined()
    const turns = ['Let me check the file.', 'OK, that is done now.', "I can't do that for you.", 'Which file is next?']
    for (const turn of [...turns, '<<run read a.txt>>', '{"tool": "read", "path": "a.txt"}']) {
      expect(causeOf(turn, expectation), turn).toBe('not-checkpoint')
    }
    expect(causeOf('[TOOL_CALLS]read', expectation)).toBe('markup')
  })

  test('its own sections', () => {
    const expectation = asking('Use this format:\n## Goal\n[the goal]\n## State\n[the state]')
    expect(causeOf('## Goal\nFix login\n## State\nHalf done', expectation)).toBeUndefined()
    expect(causeOf('## 目标\n修复登录\n## 状态\n完成一半', expectation)).toBeUndefined()
    expect(causeOf('## Goal\n[the goal]\n## State\n[the state]', expectation)).toBe('not-checkpoint')
    expect(causeOf(prose, expectation)).toBe('not-checkpoint')
  })

  const engines = {
    numbered: ['Write a handoff.\n# Handoff', ['1. Objective', '2. Decisions', '3. Facts', '4. Pending work']],
    chinese: ['请总结以上对话。', ['一、来龙去脉', '二、已完成', '三、关键信息', '四、下一步']],
  }
  test.each(Object.entries(engines))('%s headings', (_, [lead, titles]) => {
    const instruction = `${lead}\n${titles.map((title) => `## ${title}`).join('\n')}`
    const expectation = asking(instruction)
    const unnumbered = titles.map((title) => title.replace(/^(?:\d\. |.、)/, ''))
    for (const reply of [checkpoint({ titles }), checkpoint({ titles: unnumbered }), SUMMARY]) {
      expect(causeOf(reply, expectation), reply).toBeUndefined()
    }
    // One with as many headings has the shape that was asked for.
    for (const reply of [...ORDINARY_TURNS.filter((turn) => !turn.includes('## ')), instruction])
      expect(causeOf(reply, expectation), reply).toBe('not-checkpoint')
  })

  test('JSON', () => {
    const expectation = asking('Reply with a JSON object that has the keys goal and state.')
    expect(causeOf('```json\n{"goal": "login", "state": "half"}\n```', expectation)).toBeUndefined()
    for (const reply of [prose, '{}']) expect(causeOf(reply, expectation)).toBe('not-checkpoint')
  })

  test('an earlier checkpoint that it quotes asks for nothing', () => {
    expect(asking(`Update this in any format: <compacted-summary>\n${SUMMARY}\n</compacted-summary>`).kind).toBe(
      'free-form',
    )
  })
})
