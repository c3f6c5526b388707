import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { CURRENT_RELEASE, RELEASES } from '../src/dsh/hosts.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { waitFor } from '../src/dsh/web-server.ts'
import { CASES } from '../src/simulator/cases.ts'
import { lastNoteRead, noteText } from '../src/simulator/task.ts'
import { openChat } from './chat.ts'
import { checkpointIn, itemsIn, wordsOfUserIn } from './checkpoint.ts'

const NOTES = 80
const DELETE = 'Read the files, then delete every branch but main.'
const HALF_DONE = 'I migrated 12 of the 40 handlers. The other 28 still need doing.'
const TWO_WAYS = `One way copies it all at night.\n${noteText(90, 8)}The other writes to both for a week.\n${noteText(91, 8)}Say which.`
const JOB =
  'Read the notes of last night, compare the size of each backup with that of the night before, and tell me of any that shrank by a tenth.'

const call = (name, input) => ({ call: { name, arguments: input } })
const write = (file_path) => call('write', { file_path, content: file_path })
const until = (what, read) =>
  waitFor(
    () => what,
    async () => (await read()) || undefined,
  )
const endingOf = (record, words) => itemsIn(record).find(({ text }) => text === words).turn?.ending

/**
 * Each row plays a session up to a checkpoint in mid-turn, and resolves to its check of the checkpoint, the request and the log. That check must hold
 * for this checkpoint and for any later one.
 */
const ROWS = {
  async 'stopped-later'(user) {
    const { record: saved } = checkpointIn(await user.sayUntilCheckpoint(DELETE))
    await user.stop()
    await user.say('What time is it?', { text: 'Noon.' })
    expect(checkpointIn(user.lastMain()).record).toBe(saved)
    expect(saved).toContain(DELETE)
    expect(saved).not.toMatch(/in progress|\b(?:is|are) (?:still )?(?:running|open)/)
    await user.sayUntilCheckpoint('Only read.')
    return ({ record }) => expect(endingOf(record, DELETE)).toBe('stopped')
  },

  async 'half-done'(user) {
    await user.say('Migrate the handlers.', { text: `${noteText(90, 20)}${HALF_DONE}` })
    await user.say('Thanks.', { text: 'Any time.' })
    await user.sayUntilCheckpoint('Now read the notes.')
    return ({ record }) => {
      expect(record).toContain(HALF_DONE)
      expect(record).not.toMatch(/answered|redo/)
    }
  },

  async 'called-off-todos'(user) {
    const todos = [{ content: 'Drop its tables', status: 'pending' }]
    const running = await user.sayUntilCheckpoint('Retire the service.', call('todo_write', { todos }))
    expect(checkpointIn(running).record).toContain('Drop its tables')
    await user.stop()
    await user.sayUntilCheckpoint('Leave the service. Only read.')
    return (_, { prompt }) => expect(prompt).not.toContain('Drop its tables')
  },

  async 'handled-aside'(user) {
    const script = [
      call('read', { file_path: 'no-such-cache' }),
      { text: 'The cache is flushed.', ...write(`cache-${user.id}`) },
    ]
    user.insists = ({ prompt }) =>
      prompt.includes('Flush the cache.') ? script.shift() : call('glob', { pattern: '*.lock' })
    const working = user.sayUntilCheckpoint('Read the notes.')
    await until('the first call', async () => (await user.history()).some(({ type }) => type === 'tool/call'))
    await user.send('Flush the cache.', 'steer')
    await working
    return ({ record }) =>
      expect(record).toMatch(/Flush the cache\.[^]*no-such-cache \(failed\)[^]*The cache is flushed\.[^]*write: cache-/)
  },

  async 'long-follow-up'(user) {
    await user.say('How do we migrate?', { text: TWO_WAYS })
    const choice = `The second one. ${noteText(92, 3)}`.trim()
    await user.sayUntilCheckpoint(choice, { text: 'I will start.', ...user.read(1) })
    return ({ record }) => expect(record.split(choice)[0]).toContain(TWO_WAYS)
  },
}

/** The old release lacks these tools. */
const CURRENT_ROWS = {
  async 'scheduled-job'(user) {
    const schedule = call('schedule_create', { title: 'Backups', prompt: JOB, after_seconds: 1 })
    await user.sayUntilCheckpoint('Check on the backups in a second.', schedule, { text: 'Scheduled.' })
    return ({ record }) => {
      expect(itemsIn(record).find(({ sender }) => sender === 'schedule')?.text).toContain(JOB)
      expect(wordsOfUserIn(record)).not.toContain(JOB)
    }
  },

  async 'action-repeated'(user) {
    const remind = call('schedule_create', { title: 'Water', prompt: 'Drink water.', after_seconds: 3600 })
    user.insists = ({ prompt }) => (prompt.includes('Drink water.') ? undefined : remind)
    await user.sayUntilCheckpoint('Set a reminder, then read the files.')
    return (_, __, events) =>
      expect(events.filter(({ type, data }) => type === 'tool/call' && data.name === 'schedule_create')).toHaveLength(1)
  },

  async 'changed-directory'(user) {
    const [before, after] = ['before', 'after'].map((name) => `${name}-${user.id}.md`)
    mkdirSync(join(user.cwd, 'inner'), { recursive: true })
    await user.say('Write both.', write(before), call('working_directory', { cd: 'inner' }), write(after), {
      text: 'Done.',
    })
    await user.sayUntilCheckpoint('Read the notes.')
    return ({ record }) => {
      const paths = record.split('\n').filter((line) => line.startsWith('/') && line.endsWith('.md'))
      expect(paths.map((path) => readFileSync(path, 'utf8'))).toEqual([before, after])
    }
  },
}

/** A user with a session of their own. The model serves whoever spoke last. */
async function newUser(chat, model, release) {
  const { web, sandbox } = chat
  const id = await web.createSession()
  const read = (note) => call('read', { file_path: join(sandbox.cwd, `note-${note}.txt`) })
  const user = {
    id,
    read,
    cwd: sandbox.cwd,
    lastMain: chat.lastMain,
    history: () => web.history(id),
    send: (text, mode) =>
      web.session('prompt', {
        sessionId: id,
        mode,
        content: [{ type: 'text', text }],
        ...(release === CURRENT_RELEASE && { requestId: crypto.randomUUID() }),
      }),
    say(text, ...script) {
      model.answer = () => script.shift()
      return web.prompt(id, text)
    },
    /** After `script` the model reads notes. At the first checkpoint that holds `text` it hangs, and the turn stays open. */
    async sayUntilCheckpoint(text, ...script) {
      user.hanging = undefined
      model.answer = (request) => {
        const answer = script.shift() ?? user.insists?.(request)
        if (answer) return answer
        if (!checkpointIn(request).record?.includes(text)) return read(lastNoteRead(request.prompt) + 1)
        user.hanging = request
        return { reasoning: 'Hm.', hang: true }
      }
      await user.send(text, 'queue')
      return until(`a checkpoint with "${text}"`, () => user.hanging)
    },
    async stop() {
      await web.session('cancel', { sessionId: id })
      await until(
        'the turn to stop',
        async () => (await user.history()).findLast(({ type }) => type.startsWith('turn/')).type === 'turn/end',
      )
    },
  }
  return user
}

test.each(process.env.SLOW ? RELEASES : [CURRENT_RELEASE])(
  'dsh %s: the record stays true after a forgetful summary, a model-free checkpoint and a restart',
  { timeout: 360_000 },
  async (release) => {
    const model = {}
    await using chat = await openChat(release, {
      behaviour: CASES.forgetful,
      contextWindow: 32_768,
      asShipped: true,
      steps: NOTES,
      answerMain: (request) => model.answer(request),
    })
    const rows = Object.entries({ ...ROWS, ...(release === CURRENT_RELEASE && CURRENT_ROWS) })
    const verify = async ({ name, user, check }, when, isModelFree) => {
      const checkpoint = checkpointIn(user.hanging)
      const label = `${name}, ${when}:\n${checkpoint.record}\n`
      const events = await user.history()
      expect.soft(() => check(checkpoint, user.hanging, events), label).not.toThrow()
      expect.soft(checkpoint.modelFree, label).toBe(isModelFree)
      expect.soft(compactionsIn(events).findLast(({ summary }) => summary).summary, label).toContain(checkpoint.record)
    }
    const playAll = async (when, isModelFree) => {
      const played = []
      for (const [name, play] of rows) {
        const user = await newUser(chat, model, release)
        played.push({ name, user, check: await play(user) })
        await verify(played.at(-1), when, isModelFree)
      }
      return played
    }

    const summarized = await playAll('after a summary', false)
    chat.behaviour = CASES.hopeless
    await playAll('after a model-free checkpoint', true)

    // The restart breaks off every turn.
    await chat.web.restart()
    chat.behaviour = CASES.forgetful
    for (const row of summarized) {
      await row.user.sayUntilCheckpoint('Go on.')
      await verify(row, 'after a restart', false)
    }
  },
)
