import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { writeRecord } from '../src/checkpoint/budget.ts'
import { factsOf } from '../src/checkpoint/facts.ts'
import { writeModelFree } from '../src/checkpoint/model-free.ts'
import { decisionsIn } from '../src/session/decisions.ts'
import { stateAfter } from '../src/session/state.ts'
import { recall } from '../src/plugins/recall/answer.ts'
import { SUMMARY } from './fixtures.ts'
import { Log } from './log.ts'

const brief = (log) => decisionsIn(log.history).map(({ road, text, ending }) => `${road}, ${ending}: ${text}`)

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
  expect(decisionsIn(log.history).map(({ ending }) => ending)).toEqual([
    'answered',
    'stopped',
    'stopped',
    'broken-off',
    'broken-off',
    'in-progress',
    'in-progress',
  ])
})

test("a goal stands as it is now, and the model's own is not the user's", () => {
  const log = new Log().goal('create', 'Done one').say('Hi').end().goal('complete', 'Done one', 'complete')
  log.goal('create', 'Dropped one').goal('clear').goal('create', 'First wording').goal('edit', 'Second wording')
  expect(brief(log)).toEqual([
    'goal, answered: Done one',
    'message, answered: Hi',
    'goal, stopped: Dropped one',
    'goal, in-progress: Second wording',
  ])
  expect(stateAfter(log.history).goal).toEqual([])

  const own = new Log().say('Go').call('create_goal', {}, '', { meanwhile: (log) => log.goal('create', 'Mine') })
  expect(brief(own)).toEqual(['message, in-progress: Go'])
  expect(stateAfter(own.history).goal).toEqual(['Mine'])
  expect(stateAfter(own.goal('complete', 'Mine', 'complete').history).goal).toEqual([])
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
    { road: 'answer', asked: '部署到哪里？\n- A: 预发布\n- B', text: 'A\n不要动生产' },
    { road: 'answer', asked: 'Why?', text: 'Late.' },
  ])
})

test('of the plans, only the newest approved one stands whole', () => {
  const log = new Log().say('Go').call('exit_plan_mode', { plan: '# Old\n1. a' }, 'Plan approved')
  const sentBack = 'Error: The user chose to keep planning; their feedback: No.\nKeep it.'
  log.call('exit_plan_mode', { plan: '# Bad\n1. b' }, sentBack, { isError: true })
  log.call('exit_plan_mode', { plan: '# New\n1. c' }, 'Plan approved')
  log.call('exit_plan_mode', { plan: '# Dismissed' }, 'The user dismissed the plan review')
  expect(decisionsIn(log.history).map(({ text }) => text)).toEqual(['Go', '# Old', 'No.\nKeep it.', '# New\n1. c'])
  expect(writeModelFree(log.history, 'it failed', 16_384, 4000)).not.toContain('Bad')
})

test.each([
  ['1. Keep it\n2. Drop it', 'Yes, option 2, but keep the old name as an alias until the next major release.', true],
  ['方案一：保留\n方案二：删除', '第二个，不过旧名字要保留到下一个大版本，测试也要补上。', true],
  ['هل أحذف الجدول؟', 'نعم', true],
  ['I can keep it or drop it.', 'Drop.', true],
  ['Done.', 'Now rename the parser, and keep the old name as an alias until the next release.', false],
  ['Anything else?', 'Rename the parser. '.repeat(20), false],
])('%j comes with %j: %s', (reply, message, comes) => {
  const log = new Log()
    .say('Go')
    .reply(`${'Earlier text. '.repeat(200)}\n${reply}`)
    .end()
  const { asked } = decisionsIn(log.compact(SUMMARY).say(message).history)[1]
  expect(asked?.endsWith(reply) && asked.length < 810).toBe(comes || undefined)
})

test.each([
  [(at) => `**Option ${at + 1}: way ${at + 1}.**`, 'Option 2: way 2'],
  [(at) => `方案${'一二三四五六'[at]}：办法${at + 1}`, '方案二：办法2'],
])('each choice of a long list keeps its start', (title, chosen) => {
  const list = Array.from({ length: 6 }, (_, at) => `${title(at)} ${'It has its merits. '.repeat(30)}`)
  const log = new Log().say('Go').reply(list.join('\n\n')).end().say('Yes, option 2.')
  for (const bytes of [16_000, 1500]) expect(writeRecord(factsOf(log.history), { bytes })).toContain(chosen)
})

test('a question is kept while its answer is still to come', () => {
  const log = new Log().say('Go').reply('Keep it or drop it?').end()
  expect(stateAfter(log.history).question).toEqual(['Keep it or drop it?'])
  expect(stateAfter(log.say('Drop it.').history).question).toEqual([])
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
  expect(brief(root)).toEqual(['message, in-progress: Go'])

  const child = new Log().add('subagent/descriptor').say('Fix it.').add('subagent/catalog', { childId: 'grandchild' })
  child.tell(from('grandchild'), 'Push it.').tell(from('parent'), 'Report only.').tell({ kind: 'coordinator' }, 'Soon.')
  expect(brief(child).slice(1)).toEqual(['parent, in-progress: Report only.', 'parent, in-progress: Soon.'])
})

test('the working state has the newest value of each thing', () => {
  const todos = (...statuses) => ({ todos: statuses.map((status, index) => ({ content: `item ${index}`, status })) })
  const log = new Log().say('Go').call('bash', { description: 'Before' }, 'started background job bash-9').end()
  log
    .add('session/end-seed')
    .say('On')
    .call('todo_write', todos('pending', 'pending', 'pending'))
  log
    .call('todo_write', todos('completed', 'in_progress', 'pending'))
    .call('todo_write', todos(), '', { isError: true })
  log.call('skill', { name: 'deploy' }).call('skill', { name: 'none' }, '', { isError: true })
  log.tell({ kind: 'skill-invocation', name: 'review' }, 'Steps.')
  for (const id of ['a', 'b', 'c']) log.call('subagent', { description: `Do ${id}` }, `started subagent ${id}`)
  for (const id of ['b', 'c']) log.tell({ kind: 'subagent-settled', senderSessionId: id }, 'Done.')
  log.call('send_message', { agent_id: 'c' })
  for (const id of [1, 2, 3, 4]) log.call('bash', { description: 'Serve' }, `started background job bash-${id}`)
  log.tell({ kind: 'tool-jobs' }, 'background job bash-1 finished').call('job_kill', { job_id: 'bash-2' })
  log.call('job_output', { job_id: 'bash-3' }, 'ok\n[status: completed, exit code: 0]')
  log.call('job_output', { job_id: 'bash-4' }, 'ok\n[status: running]')
  expect(stateAfter(log.history)).toMatchObject({
    todos: ['item 1 (begun)', 'item 2'],
    skills: ['deploy', 'review'],
    running: ['subagent a: Do a', 'subagent c: Do c', 'job bash-4: Serve'],
  })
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
  expect(stateAfter(log.history).files).toEqual(['made.ts', 'mcp.ts', 'by-code.ts', 'twice.ts'])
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
  log.call('todo_write', { todos: [{ content: 'Set C_SECRET=fourth444', status: 'pending' }] })
  log.reply('Shall I use D_SECRET=fifth555 there?').end().say('Yes.').compact(SUMMARY)
  const answers = addressesIn(recordOf(log, { recall: true })).map((at) => recall(log.conversation, at, 8192).text)
  const values = ['first111', 'second222', 'third333', 'fifth555', 'fourth444']
  expect(answers).toEqual(values.map((value) => expect.stringContaining(value)))
})

test('a model-free checkpoint masks its steps, and carries the summary as it was saved', () => {
  const summary = `${SUMMARY} It is DB_PASSWORD=hunter22.`
  const log = new Log().say('Go').compact(summary).call('bash', { command: 'API_KEY="fresh4711" make' })
  const written = writeModelFree(log.history, 'it failed', 16_384, 4000, true)
  expect(written).toContain(summary)
  expect(written).not.toContain('fresh4711')
  const [address] = addressesIn(written)
  expect(recall(log.compact(written).conversation, address, 16_384).text).toContain('API_KEY="fresh4711" make')
})
