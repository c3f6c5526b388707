import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { Log, MARKUP, MODEL_FREE, recover, save, scratchFolder, SUMMARY, text, withRecord } from './support.ts'

const brief = (log, ...args) => recover('session-1', save(log), '--brief', ...args)

it("prints the user's decisions and the steps in order, then the files and the last good summary", async () => {
  const log = new Log().user('Fix the build.').user('The sandbox is on.', { kind: 'runtime-context' })
  log.assistant({ type: 'reasoning', text: 'Hmm.' }, text('Looking.\nClosely.'))
  log.call('write', { file_path: 'a.ts' }).call('edit', { file_path: 'refused.ts' }, { isError: true })
  log.compact('good', { saved: withRecord(SUMMARY), tag: false })
  log.call('str_replace_editor', { command: 'view', path: 'seen.ts' })
  log.call('str_replace_editor', { command: 'create', path: 'b.ts' }).call('edit', { file_path: 'a.ts' })
  log.compact('bad', { saved: MARKUP }).restore().user('Use tabs.')
  const output = await brief(log)
  const places = ['Fix the build.', 'Looking. Closely.', 'Use tabs.', 'b.ts\na.ts', SUMMARY].map((part) =>
    output.indexOf(part),
  )
  expect(places).not.toContain(-1)
  expect(places).toEqual(places.toSorted((a, b) => a - b))
  expect(output).not.toMatch(/sandbox|Hmm|^refused\.ts|^seen\.ts|<tool_call>/m)
})

it('keeps decisions given in any way with how their turns ended, a late answer too', async () => {
  const questions = [{ id: 'db', question: 'Which database?' }]
  const answer = (choice) => JSON.stringify({ questions, answers: [{ id: 'db', selected: [choice] }] })
  const log = new Log().add('goal/change', { operation: 'create', goal: { objective: 'Ship it.', phase: 'active' } })
  log.turn().user('Mail everyone.')
  log.turn({ kind: 'aborted', reason: { kind: 'user' } }).user('Set up storage.')
  log.call('ask_user_question', { questions }, { content: [text(answer('SQLite'))] })
  log.assistant(text('Shall I migrate now?')).turn().user('Yes.')
  log.user(answer('Postgres'), { kind: 'user-question-reply' })
  expect((await brief(log)).split('\n## ')[1].replaceAll(/\n```/g, '').replaceAll(':\n', ': ')).toMatchInlineSnapshot(`
    "The record, oldest first

    The user set the goal (it was then active): Ship it.
    The user said (turn was stopped): Mail everyone.
    The user said (turn ended): Set up storage.
    Steps taken: ask_user_question
    The assistant asked: Which database?
    The user replied (turn ended): SQLite
    The assistant's last words: Shall I migrate now?
    The user said (turn was still running): Yes.
    The assistant asked: Which database?
    The user replied (turn was still running): Postgres
    "
  `)
})

it("masks an earlier turn's credential and the steps, but not the summary or the request in progress", async () => {
  const [old, current] = ['sk-Ab3dEf6hIj9kLm2nOp5q', 'ghp_Zy8xWv5uTs2rQp9oNm6l']
  const log = new Log().turn().user(`Use ${old} for the API.`)
  log
    .compact('one', { saved: `${SUMMARY}\n- The key is ${old}` })
    .turn()
    .user(`Push with ${current} now.`)
    .call('bash', { command: `curl -H ${old}` })
  const output = await brief(log)
  expect(output).toContain(`- The key is ${old}`)
  expect(output.split(old)).toHaveLength(2)
  expect(output.match(/\[masked[^\]]*ask the user\]/g)).toHaveLength(2)
  expect(output).toContain(current)
})

it('lists no file for a tool that only took its path', async () => {
  const log = new Log().call('dispatch', { path: 'sent.txt' }).call('credit_report', { path: 'report.pdf' })
  expect((await brief(log.call('write', { file_path: 'a.ts' }))).match(/^\w+\.\w+$/gm)).toEqual(['a.ts'])
})

it('passes over a summary of junk and a model-free checkpoint, and stops at the compaction asked for', async () => {
  const summary = (mark) => ({ saved: `${SUMMARY}\n- <${mark}>` })
  const log = new Log().user('<one>').compact('a', summary('first')).user('<two>').compact('b', summary('second'))
  log.compact('c', { saved: MARKUP }).compact('d', summary('later')).compact('e', { saved: MODEL_FREE })
  expect((await brief(log)).match(/<\w+>/g)).toEqual(['<one>', '<two>', '<second>'])
  expect((await recover('--brief', 'a', save(log))).match(/<\w+>/g)).toEqual(['<one>', '<first>'])
})

it('stays within a few thousand tokens after a long day', async () => {
  const log = new Log().user('The task.')
  for (let step = 0; step < 500; step++)
    log.call('write', { file_path: `src/file-${step}.ts`, content: 'x'.repeat(2000) })
  const output = await brief(log.compact('one'))
  expect(output.length).toBeLessThanOrEqual(12_000)
  for (const part of ['The task.', SUMMARY, '\nsrc/file-499.ts\n']) expect(output).toContain(part)
})

it('keeps the first message and the newest, cuts a long one in the middle, and says what is left out', async () => {
  const log = new Log().user(`START ${'first '.repeat(5000)} END`)
  for (let index = 2; index <= 300; index++) log.user(`Request ${index}.`)
  const output = await brief(log, '--tokens', '1k')
  expect(output).toMatch(/START first.*\n\[… \d+ characters left out …\]\n.*first {2}END\n```/)
  const kept = output.match(/Request \d+/g)
  expect(kept.at(-1)).toBe('Request 300')
  expect(1 + Number(/left out for space: (\d+)/.exec(output)[1]) + kept.length).toBe(300)
})

it('never prints more than the size, whatever the text, and keeps both ends of the conversation', async () => {
  const folder = scratchFolder()
  const unit = fc.oneof(
    fc.constantFrom('`', '\n', '早', '😀', '\x1b', '## '),
    fc.string({ unit: 'binary', maxLength: 9 }),
  )
  const words = fc.tuple(unit, fc.nat(2000)).map(([piece, count]) => piece.repeat(count))
  const inputs = [fc.array(words, { minLength: 1, maxLength: 25 }), words, fc.integer({ min: 500, max: 6000 })]
  const property = fc.asyncProperty(...inputs, async (messages, other, tokens) => {
    const log = new Log({ cwd: other })
    for (const [index, message] of messages.entries()) log.user(`<${index}>${message}`)
    log.call('write', { file_path: other }).compact('one', { saved: `${SUMMARY}\n- ${other.slice(0, 300)}` })
    const output = await recover('one', save(log, 'session.jsonl', folder), '--tokens', `${tokens}`)
    expect(Buffer.byteLength(output)).toBeLessThanOrEqual(tokens * 3)
    expect(output.isWellFormed()).toBe(true)
    const kept = Array.from(output.matchAll(/^<(\d+)>/gm), ([, index]) => Number(index))
    expect([kept[0], kept.at(-1)]).toEqual([0, messages.length - 1])
    expect(kept).toEqual([...new Set(kept)].sort((a, b) => a - b))
  })
  await fc.assert(property, { seed: 4, numRuns: 40 })
})

it.each(['499', 'many', '1.5', ''])('refuses --tokens "%s"', async (tokens) => {
  await expect(brief(new Log(), '--tokens', tokens)).rejects.toThrow('Give a whole number from 500 up')
})

it('says where a size goes when it follows --brief', async () => {
  await expect(brief(new Log(), '2000')).rejects.toThrow('--tokens 2000')
})
