/** Summaries written ahead, on real dsh. In a 32k window one is due from about the tenth note, and used three notes later. */
import { setTimeout as sleep } from 'node:timers/promises'
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { CURRENT_RELEASE, OLD_RELEASE, RELEASES } from '../src/dsh/hosts.ts'
import { shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { waitFor } from '../src/dsh/web-server.ts'
import { runTask, SETUPS } from '../src/scenario.ts'
import { call, refuse, sentenceAndCall, summary } from '../src/simulator/cases/case.ts'
import { isWholeSummary, lastNoteRead, noteText, readNextNote, taskPrompt } from '../src/simulator/task.ts'
import { openChat } from './chat.ts'
import { SCENARIO_RELEASES } from './releases.ts'

const WINDOW = { contextWindow: 32_768, asShipped: true }
const NOTES = 400

const until = (what, read) =>
  waitFor(
    () => what,
    async () => (await read()) || undefined,
  )
const savedIn = (events) => compactionsIn(events).flatMap((compaction) => compaction.summary ?? [])
const isOpen = ({ kind, isClosed }) => kind === 'compaction' && !isClosed

/** The notes that a main request shows neither in its summary nor as a step of its own. */
function lostNotes({ body, prompt }) {
  const summarized = Number(/(\d+) done so far/.exec(prompt)?.[1] ?? 0)
  const shown = JSON.stringify(body.messages.map((message) => message.tool_calls))
  const later = Array.from({ length: lastNoteRead(prompt) - summarized }, (_, index) => summarized + index + 1)
  return later.filter((note) => !shown.includes(`note-${note}.txt`))
}

/** The model reads one note for each `step`, and then ends its turn. `onMain` may answer in its place. */
async function openReader(release, { answerCompaction = summary, ...settings } = {}) {
  const model = { stepsLeft: 0, onMain: () => undefined }
  const answerMain = (request) =>
    model.onMain(request) ?? (model.stepsLeft-- > 0 ? readNextNote(request.prompt) : { text: 'So far.' })
  const chat = await openChat(release, {
    behaviour: { answerCompaction },
    steps: NOTES,
    answerMain,
    ...WINDOW,
    ...settings,
  })
  const summaries = () => chat.exchanges.filter(({ kind }) => kind === 'compaction')
  const read = (steps, id = chat.id) => {
    model.stepsLeft = steps
    return chat.web.prompt(id, taskPrompt(NOTES))
  }
  /** Turns of one step, until `isDone`. */
  const readUntil = async (isDone, id = chat.id) => {
    for (let turn = 0; turn < 20; turn++) if (isDone(await read(1, id))) return
    throw new Error('twenty turns were not enough')
  }
  return Object.assign(chat, { model, summaries, read, readUntil })
}

describe.each(SCENARIO_RELEASES)('dsh %s', (release) => {
  test('a summary is ready before the trigger, is the only one, and gets the record of that later time', async () => {
    await using chat = await openReader(release)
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

  test.each([
    ['is refused', refuse(429, 'One request at a time')],
    ['stands behind it', { stall: true }],
  ])('when a main request %s, summaries are written only between turns', async (_, blocked) => {
    const slow = Promise.withResolvers()
    await using chat = await openReader(release, {
      answerCompaction: (request) => ({ ...summary(request), after: slow.promise }),
    })
    chat.model.onMain = (request) => {
      const summaryUnderWay = chat.exchanges.find(isOpen)
      if (!summaryUnderWay) return undefined
      chat.model.onMain = () => undefined
      const after = until('the slot', () => summaryUnderWay.isClosed).then(slow.resolve)
      return blocked.stall ? { ...readNextNote(request.prompt), after } : blocked
    }
    const events = await chat.read(25)
    expect(events.findLast(({ type }) => type === 'turn/end').data.reason.kind).toBe('completed')
    expect(events.filter(({ type }) => type === 'llm/retry')).toEqual([])
    expect(savedIn(events).length).toBeGreaterThan(1)
    expect(chat.web.stderr()).not.toContain('written ahead')
    expect(await chat.run('/compaction')).toMatch(/Unused: 1 summary.* about [\d,]+ input tokens/)

    const saved = savedIn(events).length
    for (let turn = 0; turn < 20 && !chat.web.stderr().includes('written ahead'); turn++) {
      await chat.read(1)
      await sleep(400)
    }
    expect(chat.web.stderr()).toContain('written ahead')
    expect(savedIn(await chat.web.history(chat.id)).length).toBeGreaterThan(saved)
  })
})

test('where the next turn keeps cutting a summary off, no more is paid for until the user pauses longer', async () => {
  let aheadOfTime = 0
  await using chat = await openReader(CURRENT_RELEASE, {
    answerCompaction: (request) => ({ ...summary(request), after: stallUnlessCompacting() }),
  })
  const history = () => chat.web.history(chat.id)
  async function stallUnlessCompacting() {
    const last = (await history()).findLast(({ type }) => type.startsWith('compaction/'))
    if (last?.type === 'compaction/start') return
    aheadOfTime++
    await new Promise(() => {})
  }
  chat.model.onMain = () => (chat.exchanges.some(isOpen) ? refuse(429, 'One request at a time') : undefined)
  const readWithShortPauses = async (compactions) => {
    while (savedIn(await history()).length < compactions) {
      await sleep(300)
      if (chat.exchanges.some(isOpen)) await sleep(1500)
      await chat.read(1)
    }
  }
  await readWithShortPauses(1)
  const tried = aheadOfTime
  await readWithShortPauses(2)
  expect([tried > 1, aheadOfTime]).toEqual([true, tried])
  expect(await chat.run('/compaction')).toContain('only in long pauses')

  await sleep(5000)
  await readWithShortPauses(3)
  expect(aheadOfTime).toBeGreaterThan(tried)
})

describe('in a headless run', () => {
  const run = (options, setup = SETUPS['shim alone']) =>
    runTask(setup, { release: CURRENT_RELEASE, steps: 20, ...WINDOW, ...options })

  test('a failure ahead of time is silent, and the compaction gets all its tries', async () => {
    const answerCompaction = (request) => (request.earlierSummarySteps.length < 7 ? call(request) : summary(request))
    const { outcome, compactions, stderr } = await run({ answerCompaction, steps: 17 })
    expect([outcome, compactions.map(({ error }) => error)]).toEqual(['kept', [undefined]])
    expect(stderr).not.toMatch(/failed|written ahead/)
  })

  test('dsh exits although a summary is still under way', async () => {
    const { exitCode, summaryRequests, compactions } = await run({
      answerCompaction: () => ({ stall: true }),
      steps: 13,
    })
    expect([exitCode, summaryRequests.length, compactions]).toEqual([0, 1, []])
  })

  test("none is written where dsh's pruner frees enough", async () => {
    const files = Object.fromEntries([1, 2, 3, 4].map((note) => [`note-${note}.txt`, noteText(note, 250)]))
    const { outcome, prunedResults, summaryRequests } = await run({ answerCompaction: summary, files, steps: 5 })
    expect([outcome, prunedResults > 0, summaryRequests]).toEqual(['kept', true, []])
  })

  test('it works with the patches and a reroute, and `ahead: false` turns it off', async () => {
    const config = { reroute: { 'local/stub': 'org/other' } }
    const on = await run({ answerCompaction: summary, shimConfig: config }, SETUPS.both)
    const off = await run({ answerCompaction: summary, shimConfig: { ...config, ahead: false } }, SETUPS.both)
    expect([on, off].map(({ compactions }) => compactions.map(({ model }) => model))).toEqual([
      ['org/other'],
      ['org/other'],
    ])
    expect(on.summaryRequests[0].step).toBeLessThan(off.summaryRequests[0].step)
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
    chat.sandbox.setPlugins([shimRow({ toolResultMaxChars: 9000 + chat.exchanges.length })])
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
    await using chat = await openReader(release, { answerCompaction })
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
