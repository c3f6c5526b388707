/** Summaries written ahead, on real dsh. */
import { setTimeout as sleep } from 'node:timers/promises'
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { CURRENT_RELEASE, OLD_RELEASE, RELEASES } from '../src/dsh/hosts.ts'
import { shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { runTask, SETUPS } from '../src/scenario.ts'
import { callWhileToolsShow, longSummary, refuse, sentenceAndCall, summary } from '../src/simulator/cases/case.ts'
import { isWholeSummary, lastNoteRead, noteText, taskPrompt } from '../src/simulator/task.ts'
import { isOpen, lostNotes, NOTES, openReader, savedIn, until, WINDOW } from './reader.ts'
import { SCENARIO_RELEASES } from './releases.ts'

const config = { ahead: true }

describe.each(SCENARIO_RELEASES)('dsh %s', (release) => {
  test('a summary is ready before the trigger, is the only one, and gets the record of that later time', async () => {
    await using chat = await openReader(release, { config })
    await chat.readUntil(() => chat.summaries().length > 0)
    await until('the summary', async () => /is ready\./.test(await chat.run('/compaction')))
    expect(compactionsIn(await chat.web.history(chat.id))).toEqual([])
    const [{ body, uncachedTokens }] = chat.summaries()
    expect(body.tools).toEqual(chat.lastMain().body.tools)
    expect(uncachedTokens).toBeLessThan(600)

    await chat.readUntil((events) => savedIn(events).length > 0)
    expect(chat.summaries()).toHaveLength(1)
    expect(lostNotes(chat.lastMain())).toEqual([])
    expect(chat.lastMain().prompt).not.toContain('still running')
    expect(await chat.run('/compaction')).toMatch(/1 summary\. You waited \d\.\d s/)
  })

  test('left-model-writes: after a switch, the new model writes the checkpoint', async () => {
    await using chat = await openReader(release, { config })
    await chat.readUntil(() => chat.summaries().length > 0)
    await chat.web.session('selectModel', { sessionId: chat.id, provider: 'local', model: 'org/other' })
    await chat.readUntil((events) => savedIn(events).length > 0)
    expect(compactionsIn(await chat.web.history(chat.id)).map(({ model }) => model)).toEqual(['org/other'])
  })
})

test('jump-compacts-twice: a paste that crosses the trigger is followed by one compaction', async () => {
  await using chat = await openReader(CURRENT_RELEASE, { config, contextWindow: 131_072 })
  await chat.read(28)
  await until('the summary', async () => /is ready\./.test(await chat.run('/compaction')))
  await chat.read(4)
  expect(savedIn(await chat.web.history(chat.id))).toEqual([])
  chat.model.stepsLeft = 1
  expect(savedIn(await chat.say(noteText(0, 1850)))).toHaveLength(1)
  expect(Math.max(...chat.summaries().map(({ uncachedTokens }) => uncachedTokens))).toBeLessThan(600)
})

test('pays-for-each-fork: a forked subagent gets no summary ahead', async () => {
  await using chat = await openReader(CURRENT_RELEASE, { config })
  await chat.readUntil(() => chat.summaries().length > 0)
  const isChild = ({ body }) =>
    body.messages.some(({ role, content }) => role === 'user' && JSON.stringify(content).includes('CHILD'))
  const fork = { name: 'subagent_fork', arguments: { description: 'Look', prompt: 'CHILD', run_in_background: false } }
  const forks = [{ call: [fork, fork, fork] }]
  chat.model.onMain = (request) => {
    if (!isChild(request)) return forks.shift()
    if (request.body.messages.at(-1).role === 'tool') return { text: 'Seen.', after: sleep(500) }
    return { call: { name: 'read', arguments: { file_path: 'note-1.txt', limit: 2 } } }
  }
  await chat.read(0)
  await until(
    'the forks',
    () => chat.exchanges.filter(({ answer, isClosed }) => answer.text === 'Seen.' && isClosed).length === 3,
  )
  expect(chat.summaries()).toHaveLength(1)
})

test('after a long wait, /compaction names the option', async () => {
  let waitMs = 0
  await using chat = await openReader(OLD_RELEASE, {
    answerCompaction: (request) => ({ ...summary(request), after: sleep(waitMs) }),
  })
  await chat.read(15)
  expect(await chat.run('/compaction')).toMatch(/^(?![^]*ahead)[^]*1 summary/)
  waitMs = 10_000
  await chat.readUntil((events) => savedIn(events).length > 1)
  expect(await chat.run('/compaction')).toMatch(/ahead: between-turns needs .* true a server/)
})

describe('in a headless run', () => {
  const run = (options, setup = SETUPS['shim alone']) =>
    runTask(setup, {
      release: CURRENT_RELEASE,
      steps: 20,
      answerCompaction: summary,
      shimConfig: config,
      ...WINDOW,
      ...options,
    })

  test.each([
    ["DeepSeek's API", { adapter: 'deepseek' }, true],
    ["DeepSeek's API without cache hits", { adapter: 'deepseek', hidesCache: true }, false],
    ["DeepSeek's API, turned off", { adapter: 'deepseek', shimConfig: { ahead: false } }, false],
    ['another route', {}, false],
    ['a route that has the option', { shimConfig: { ahead: { 'local/stub': true } } }, true],
    ['a route beside one that has it', { shimConfig: { ahead: { 'local/org/other': true } } }, false],
  ])('on %s', async (_, options, isAhead) => {
    const { outcome, stderr, summaryRequests, compactions } = await run({ shimConfig: {}, ...options })
    expect([outcome, stderr.includes('written ahead')]).toEqual(['kept', isAhead])
    expect(summaryRequests).toHaveLength(compactions.length)
  })

  test('gated-ahead-evicts: a failure ahead of time is one cached request, and is silent', async () => {
    const { outcome, summaryRequests, stderr } = await run({ answerCompaction: callWhileToolsShow })
    const early = summaryRequests.filter(({ step }) => step < summaryRequests.at(-1).step)
    expect([outcome, early.map(({ hasTools }) => hasTools)]).toEqual(['kept', [true]])
    expect(stderr).not.toMatch(/failed|written ahead/)
  })

  test.each([{ reroute: { 'local/stub': 'org/other' } }, { strategy: 'gate' }])(
    'gated-ahead-evicts: none is written with %j, whose request has no cache',
    async (more) => {
      const { outcome, summaryRequests, stderr } = await run({ shimConfig: { ...config, ...more } }, SETUPS.both)
      expect([outcome, summaryRequests.length, stderr.includes('written ahead')]).toEqual(['kept', 1, false])
    },
  )

  test.each([1, 2, 3])(
    'no-room-for-summary: in steps of 4k tokens from note %i on, no summary is cut',
    async (first) => {
      const answerMain = ({ prompt }) => {
        const read = lastNoteRead(prompt)
        if (read < first || read >= 20) return undefined
        return {
          call: [1, 2, 3].map((more) => ({ name: 'read', arguments: { file_path: `note-${read + more}.txt` } })),
        }
      }
      const { outcome, summaryRequests } = await run({ answerCompaction: longSummary(2000), answerMain, steps: 20 })
      expect([outcome, summaryRequests.length > 0]).toEqual(['kept', true])
      expect(summaryRequests.map(({ answer }) => answer.truncated)).not.toContain(true)
    },
  )

  test('dsh exits although a summary is still under way', async () => {
    const { exitCode, summaryRequests, compactions } = await run({
      answerCompaction: () => ({ stall: true }),
      steps: 13,
    })
    expect([exitCode, summaryRequests.length, compactions]).toEqual([0, 1, []])
  })

  test("none is written where dsh's pruner frees enough", async () => {
    const files = Object.fromEntries([1, 2, 3, 4].map((note) => [`note-${note}.txt`, noteText(note, 250)]))
    const { outcome, prunedResults, summaryRequests } = await run({ files, steps: 5 })
    expect([outcome, prunedResults > 0, summaryRequests]).toEqual(['kept', true, []])
  })
})

/** Each happens while a summary is under way, and may give another session to go on in. */
const EVENTS = {
  nothing: () => {},
  async stop(chat, id) {
    chat.model.onMain = () => ({ text: 'On it', hang: true })
    const turn = chat.read(0, id)
    await until(
      'the turn',
      async () => (await chat.web.history(id)).findLast(({ type }) => type.startsWith('turn/')).type === 'turn/start',
    )
    await chat.web.session('cancel', { sessionId: id })
    await turn
    chat.model.onMain = () => undefined
  },
  async switchModel(chat, sessionId) {
    const model = chat.lastMain().body.model === 'stub' ? 'org/other' : 'stub'
    await chat.web.session('selectModel', { sessionId, provider: 'local', model })
  },
  compact: async (chat, id, release) => void (await Promise.all([chat.web.compact(id), release()])),
  fork: async (chat, sessionId) => (await chat.web.session('fork', { sessionId })).sessionId,
  async editConfig(chat) {
    chat.sandbox.setPlugins([shimRow({ ...config, toolResultMaxChars: 9000 + chat.exchanges.length })])
    await until('the summary to be dropped', () => !chat.exchanges.some(isOpen))
  },
  restart: (chat) => chat.web.restart(),
}

const runs = process.env.SLOW
  ? RELEASES.flatMap((release) => [
      [release, 1],
      [release, 2],
    ])
  : [[OLD_RELEASE, 1]]

test.each(runs)(
  'dsh %s, seed %i: whatever happens beside a summary, no step is lost and no junk saved',
  { timeout: 400_000 },
  async (release, seed) => {
    const names = Object.keys(EVENTS)
    const [order] = await fc.sample(fc.shuffledSubarray(names, { minLength: names.length }), { seed, numRuns: 1 })
    const replies = await fc.sample(
      fc.constantFrom(summary, summary, sentenceAndCall, () => refuse(503, 'Busy')),
      { seed, numRuns: names.length },
    )
    let held
    const answerCompaction = (request) => {
      if (!held?.isArmed) return summary(request)
      held.isArmed = false
      return { ...held.reply(request), after: held.promise }
    }
    await using chat = await openReader(release, { answerCompaction, config })
    let { id } = chat
    for (const [index, name] of order.entries()) {
      const before = savedIn(await chat.web.history(id)).length
      held = { ...Promise.withResolvers(), isArmed: true, reply: replies[index] }
      for (let turn = 0; held.isArmed; turn++) {
        expect(turn, 'turns without a summary').toBeLessThan(20)
        await chat.read(1, id)
        await sleep(200)
      }
      id = (await EVENTS[name](chat, id, held.resolve)) ?? id
      held.resolve()
      if (savedIn(await chat.web.history(id)).length === before)
        await chat.readUntil((events) => savedIn(events).length > before, id)
    }
    await chat.read(1, id)

    const mains = chat.exchanges.filter(({ kind }) => kind === 'main')
    expect(mains.flatMap(lostNotes)).toEqual([])
    const events = await chat.web.history(id)
    expect(savedIn(events).filter((text) => !isWholeSummary(text) || !text.includes(taskPrompt(NOTES)))).toEqual([])
    const notes = events.filter(({ type }) => type === 'tool/call').map(({ data }) => lastNoteRead(data.arguments))
    expect(notes).toEqual(notes.map((_, index) => index + 1))
    expect(chat.web.stderr()).toContain('written ahead')
    expect(chat.web.stderr()).not.toContain('internal error')
  },
)
