import { describe, expect, test } from 'vitest'
import { expectationOf, judge } from '../src/index.ts'
import { compactionRequest, SUMMARY, text, user } from './fixtures.ts'
import { NO_SUMMARIES, REAL_SUMMARIES } from './replies.ts'

const causeOf = (reply, expectation) => judge({ content: [text(reply)] }, expectation).cause
const asking = (instruction) => expectationOf(compactionRequest({ messages: [user('Hello'), user(instruction)] }))
const dsh = expectationOf(compactionRequest())

test.each(Object.entries(REAL_SUMMARIES))('accepts a real summary unchanged: %s', (_, summary) => {
  for (const expectation of [dsh, undefined]) {
    expect(judge({ content: [text(summary)] }, expectation)).toEqual({ ok: true, content: [text(summary)] })
  }
})

describe.each(Object.entries(NO_SUMMARIES))('%s', (cause, replies) => {
  test.each(replies)('%#', (reply) => expect(causeOf(reply, dsh), reply).toBe(cause))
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
