import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { writeRecord } from '../src/checkpoint/budget.ts'
import { factsOf } from '../src/checkpoint/facts.ts'
import { isFromUser } from '../src/checkpoint/items.ts'
import { modelFreeCheckpoint } from '../src/checkpoint/model-free.ts'
import { lastingIn } from '../src/session/lasting.ts'
import { textOf } from '../src/session/messages.ts'
import { answerQuery as recall } from '../src/plugins/recall/answer.ts'
import { SUMMARY } from './fixtures.ts'
import { Log, materialOf } from './log.ts'

const decisionsIn = (history, pathOf) => factsOf(history, { pathOf }).items.filter(isFromUser)
const brief = (log) =>
  decisionsIn(log.history).map(({ origin, text, phase, turn }) => `${origin}, ${phase ?? turn.ending}: ${text}`)
const modelFree = (log, more) => textOf(modelFreeCheckpoint(materialOf(log, more), 'it failed'))

test('each message stands once and in order, wherever the compactions fell', async () => {
  const step = fc.oneof(fc.string({ unit: 'binary', minLength: 1 }), fc.constant('again'), fc.nat(4))
  const property = fc.property(fc.array(step, { maxLength: 40 }), (steps) => {
    const log = new Log().tell({ kind: 'runtime-context' }, 'A reminder.')
    for (const each of steps) {
      if (typeof each === 'string') log.say(each).tell({ kind: 'time-context' }, 'Noon.')
      else log.compact(`${SUMMARY}\n\n<session-record>\nThe user said:\n\`\`\`\nagain\n\`\`\`\n</session-record>`, each)
    }
    expect(decisionsIn(log.history).map(({ text }) => text)).toEqual(steps.filter((each) => typeof each === 'string'))
  })
  await fc.assert(property, { seed: 5521, numRuns: 300 })
})

test('each decision has the ending of its turn', () => {
  const log = new Log().say('a').end()
  log.say('b').end({ kind: 'aborted', reason: { kind: 'user' } })
  log.say('c').end({ kind: 'aborted', reason: { kind: 'parent' } })
  log.say('d').end({ kind: 'error' }).say('e').say('f').tell({ kind: 'user' }, 'g')
  expect(decisionsIn(log.history).map(({ turn }) => turn.ending)).toEqual([
    'completed',
    'stopped',
    'stopped',
    'broken-off',
    'broken-off',
    'running',
    'running',
  ])
})

test("a goal stands as it is now, and the model's own is not the user's", () => {
  const log = new Log().goal('create', 'Done one').say('Hi').end().goal('complete', 'Done one', 'complete')
  log.goal('create', 'Dropped one').goal('clear').goal('create', 'First wording').goal('edit', 'Second wording')
  expect(brief(log)).toEqual([
    'goal, complete: Done one',
    'message, completed: Hi',
    'goal, cleared: Dropped one',
    'goal, active: Second wording',
  ])
  expect(lastingIn(log.history).ownGoal).toEqual([])

  const own = new Log().say('Go').call('create_goal', {}, '', { meanwhile: (log) => log.goal('create', 'Mine') })
  expect(brief(own)).toEqual(['message, running: Go'])
  expect(lastingIn(own.history).ownGoal).toEqual(['Mine'])
  expect(lastingIn(own.goal('complete', 'Mine', 'complete').history).ownGoal).toEqual([])
})

test('answers come with their questions, late ones too, and a skipped question is no decision', () => {
  const questions = [
    { id: 'a', question: '部署到哪里？', options: [{ label: 'A', description: '预发布' }, { label: 'B' }] },
    { id: 'b', question: 'Why?' },
  ]
  const answers = [
    { id: 'a', selected: ['A'], custom: '不要动生产' },
    { id: 'b', selected: [] },
  ]
  const log = new Log().say('Go').call('ask_user_question', { questions }, JSON.stringify({ answers }))
  log.call('ask_user_question', { questions }, '{"pending":true}').call('ask_user_question', { questions: 7 }, 'Error')
  log.tell({ kind: 'user-question-reply' }, JSON.stringify({ questions, answers: [{ id: 'b', custom: 'Late.' }] }))
  expect(decisionsIn(log.history).slice(1)).toMatchObject([
    { origin: 'answer', question: '部署到哪里？\n- A: 预发布\n- B', text: 'A\n不要动生产' },
    { origin: 'answer', question: 'Why?', text: 'Late.' },
  ])
})

test('of the plans, only the newest approved one stands whole', () => {
  const log = new Log().say('Go').call('exit_plan_mode', { plan: '# Old\n1. a' }, 'Plan approved')
  const sentBack = 'Error: The user chose to keep planning; their feedback: No.\nKeep it.'
  log.call('exit_plan_mode', { plan: '# Bad\n1. b' }, sentBack, { isError: true })
  log.call('exit_plan_mode', { plan: '# New\n1. c' }, 'Plan approved')
  log.call('exit_plan_mode', { plan: '# Dismissed' }, 'The user dismissed the plan review')
  expect(decisionsIn(log.history).map(({ text }) => text)).toEqual(['Go', '# Old', 'No.\nKeep it.', '# New\n1. c'])
  expect(modelFree(log)).not.toContain('Bad')
})

test('attachments belong to their message', () => {
  const file = { type: 'file', attachment: { name: 'spec.md' } }
  const log = new Log().say(file, 'Implement it.').end().say({ type: 'image', attachment: {} })
  expect(decisionsIn(log.history, ({ type }) => `/store/${type}`)).toMatchObject([
    { text: 'Implement it.', attachments: ['spec.md: /store/file'] },
    { text: '', attachments: ['image: /store/image'] },
  ])
})

test("a parent's message is a decision; a child's report, a result and a file are not", () => {
  const from = (senderSessionId) => ({ kind: 'agent-message', senderSessionId })
  const answers = '{"answers":[{"id":"a","custom":"Yes"}]}'
  const root = new Log()
    .say('Go')
    .tell(from('child'), 'Push it.')
    .call('read', {}, answers)
    .call('read', {}, 'Plan approved')
  expect(brief(root)).toEqual(['message, running: Go'])

  const child = new Log().add('subagent/descriptor').say('Fix it.').add('subagent/catalog', { childId: 'grandchild' })
  child.tell(from('grandchild'), 'Push it.').tell(from('parent'), 'Report only.').tell({ kind: 'coordinator' }, 'Soon.')
  expect(brief(child).slice(1)).toEqual(['parent, running: Report only.', 'parent, running: Soon.'])
})

test('what lasts has the newest value of each thing', () => {
  const todos = (...statuses) => ({ todos: statuses.map((status, index) => ({ content: `item ${index}`, status })) })
  const log = new Log().say('Go').call('todo_write', todos('pending', 'pending', 'pending'))
  log
    .call('todo_write', todos('completed', 'in_progress', 'pending'))
    .call('todo_write', todos(), '', { isError: true })
  log.call('skill', { name: 'deploy' }).call('skill', { name: 'none' }, '', { isError: true })
  log.tell({ kind: 'skill-invocation', name: 'review' }, 'Steps.')
  expect(lastingIn(log.history)).toMatchObject({
    todos: ['done: item 0', 'begun: item 1', 'not begun: item 2'],
    skills: ['deploy', 'review'],
  })
})

test('once the working directory has changed, each file has its whole path', () => {
  const log = new Log().say('Go').call('write', { file_path: 'a.md' })
  expect(lastingIn(log.history, '/project').files).toEqual(['a.md'])
  log.add('working-directory/change', { cwd: '/other' }).call('write', { file_path: 'a.md' })
  expect(lastingIn(log.history, '/project').files).toEqual(['/project/a.md', '/other/a.md'])
})

test('the files are those that a call really changed, code-mode calls included', () => {
  const dispatch = (log, rootCallId) =>
    log.add('tool/ptc-dispatch', { rootCallId, subCallId: 'f:1', name: 'edit', arguments: { file_path: 'by-code.ts' } })
  const log = new Log().say('Go').call('write', { file_path: 'twice.ts' })
  for (const tool of ['read', 'dispatch', 'credit_report', 'create_review_comment']) log.call(tool, { path: 'no.ts' })
  log.call('edit', { file_path: 'failed.ts' }, '', { isError: true })
  log.call('str_replace_editor', { command: 'view', path: 'viewed.ts' })
  log.call('str_replace_editor', { command: 'create', path: 'made.ts' }).call('mcp__fs__write_file', { path: 'mcp.ts' })
  log.call('run_code', {}, '', { meanwhile: dispatch }).call('edit', { file_path: 'twice.ts' })
  log.call('apply_patch', { input: '*** Begin Patch\n*** Update File: patched.ts\n+x\n*** Delete File: gone.ts' })
  expect(lastingIn(log.history).files).toEqual(['made.ts', 'mcp.ts', 'by-code.ts', 'twice.ts', 'patched.ts'])
})

const recordOf = (log, limits) => writeRecord(factsOf(log.history), { bytes: 100_000, ...limits })
const addressesIn = (text) => Array.from(text.matchAll(/\[masked[^\]]*recall_history (@[\d.:]+)\]/g), (mark) => mark[1])

test('ordinary-words: earlier messages that only look like credentials stand whole', () => {
  const said = [
    'Set MAX_TOKEN=200000. Never write more than 200000 rows.',
    'STORAGE_KEY="todos-v2"',
    'privateKey: Uint8Array',
    'Fill in 1q7Zk2LmX9vB4nR8tY1cW5hJ3pD6sF0gA_x-Tb4Rw9Qe.',
  ]
  const log = new Log()
  for (const text of said) log.say(text).end()
  const record = recordOf(log.say('Go on.'))
  for (const text of said) expect(record).toContain(`\n${text}\n`)
})

test('an earlier credential is masked, but not that of the request in progress or of an active goal', () => {
  const log = new Log().say('Use DB_PASSWORD=hunter22. Never touch main.').end()
  log.goal('create', 'Deploy with API_KEY=goal4711').say('Now use API_KEY=fresh4711')
  const record = recordOf(log)
  expect(record).toMatch(/DB_PASSWORD=\[masked.*ask the user\]\. Never touch main[^]*goal4711[^]*fresh4711/)
  expect(record).not.toMatch(/hunter22|recall_history/)
})

test("each mark's address gives its value back", () => {
  const log = new Log().say(`A_SECRET=first111\n${'Some words. '.repeat(2000)}B_SECRET=second222`)
  const questions = [{ id: 'db', question: 'Which login?' }]
  log.call(
    'ask_user_question',
    { questions },
    JSON.stringify({ answers: [{ id: 'db', custom: 'password="third333"' }] }),
  )
  log.reply('Shall I use D_SECRET=fifth555 there?').end().say('Yes.')
  log.call('todo_write', { todos: [{ content: 'Set C_SECRET=fourth444', status: 'pending' }] }).compact(SUMMARY)
  const answers = addressesIn(recordOf(log, { recall: true })).map((at) => recall(log.conversation, at, 8192).text)
  const values = ['first111', 'second222', 'third333', 'fifth555', 'fourth444']
  expect(answers).toEqual(values.map((value) => expect.stringContaining(value)))
})

test('a model-free checkpoint masks its steps, and carries the summary as it was saved', () => {
  const summary = `${SUMMARY} It is DB_PASSWORD=hunter22.`
  const log = new Log().say('Go').compact(summary).call('bash', { command: 'API_KEY="fresh4711" make' })
  const written = modelFree(log, { recall: true })
  expect(written).toContain(summary)
  expect(written).not.toContain('fresh4711')
  const [address] = addressesIn(written)
  expect(recall(log.compact(written).conversation, address, 16_384).text).toContain('API_KEY="fresh4711" make')
})
