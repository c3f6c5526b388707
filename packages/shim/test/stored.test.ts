/** Sessions that earlier releases wrote on dsh 0.1.0-rc.8. Tool output, dsh's own wording and unread events were taken out. */
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { writeRecord } from '../src/checkpoint/budget.ts'
import { coverageOf } from '../src/checkpoint/coverage.ts'
import { factsOf } from '../src/checkpoint/facts.ts'
import { isFromUser } from '../src/checkpoint/items.ts'
import { lastGoodSummary, verdictOnEntry } from '../src/checkpoint/verdict.ts'
import { splitCheckpoint } from '../src/index.ts'
import { compactionStatus } from '../src/plugins/summary/tell/status.ts'
import { Conversation } from '../src/session/conversation.ts'

function stored(release) {
  const lines = readFileSync(new URL(`stored-${release}.jsonl`, import.meta.url), 'utf8')
    .trimEnd()
    .split('\n')
  const events = lines.map((line) => JSON.parse(line))
  const { entries } = new Conversation(events)
  const checkpoints = entries.filter(({ kind }) => kind === 'checkpoint')
  const last = checkpoints.at(-1)
  /** As where only the request can be read. */
  const alone = [{ kind: 'checkpoint', text: last.text }]
  return { events, checkpoints, last, alone, hidden: entries.slice(0, entries.indexOf(last) + 1) }
}
const wordsIn = (history) =>
  factsOf(history)
    .items.filter(isFromUser)
    .map(({ text }) => text)

test.each([
  ['0.1.0', ['summary', 'summary', 'model-free'], { whole: 5, masked: [], cuts: [{}], gone: 0 }],
  ['17fbebf', ['summary', 'model-free', 'model-free'], { whole: 11, masked: [{}, {}], cuts: [], gone: 0 }],
])('the checkpoints of %s are parted, judged and counted', (release, kinds, coverage) => {
  const { checkpoints, last, alone, hidden } = stored(release)
  expect(checkpoints.map((entry) => verdictOnEntry(entry).kind)).toEqual(kinds)
  for (const { text } of checkpoints) {
    const { summary, record } = splitCheckpoint(text)
    expect(`${summary}\n\n${record}`).toBe(text)
  }
  expect(coverageOf([last.text], factsOf(hidden))).toMatchObject(coverage)
  expect(lastGoodSummary(alone).text).toBe(lastGoodSummary(hidden).text)
  expect([hidden, alone].map((history) => factsOf(history).lasting.files)).toEqual([['log.md'], ['log.md']])
})

test('without its log, the record of 0.1.0 still gives every message', () => {
  const { alone, hidden } = stored('0.1.0')
  expect(wordsIn(alone)).toEqual(wordsIn(hidden).with(1, expect.stringMatching(/^Rule 0[^]*left out[^]*Rule 99/)))
})

test('without its log, the record of 17fbebf still gives every decision, reply and ending', () => {
  const { alone, hidden } = stored('17fbebf')
  expect(wordsIn(alone)).toEqual(wordsIn(hidden).map((text) => text.replace(/API_KEY=hunter4711|hunter22/, '[masked]')))
  const record = writeRecord(factsOf(alone), { bytes: 100_000 })
  expect(record).toMatch(
    /stopped\):\n```\nEmpty the bucket[^]*Write to both[^]*option 2[^]*asked:\n```\nWhich hosts[^]*sketch\.png/,
  )
  expect(record).not.toContain('in progress')
})

test('a failing session of 0.1.0 is told in plain words, and a try that sent nothing is not counted', () => {
  const { events } = stored('0.1.0')
  expect(events.some(({ data }) => data.error?.includes('Nothing was sent'))).toBe(true)
  const { compactions } = new Conversation(
    events.slice(
      0,
      events.findLastIndex(({ data }) => data.summary),
    ),
  )
  const text = compactionStatus(compactions).lines.join('\n')
  expect(text).toMatch(
    /2 summaries, 2 failed compactions[^]*failed, because the model wrote a tool call as text: «<tool_call> \{/,
  )
  expect(text).not.toMatch(/\\n|\[[a-z-]+\]|reroute/)
})

test('the model-free checkpoint of fb32f42 is judged and counted, and gives its task and steps without the log', () => {
  const { last, alone, hidden } = stored('fb32f42')
  expect(verdictOnEntry(last)).toEqual({ kind: 'model-free', hasRecord: true })
  expect(coverageOf([last.text], factsOf(hidden))).toEqual({ whole: 1, masked: [], cuts: [], gone: 0 })
  expect(writeRecord(factsOf(alone), { bytes: 9000 })).toMatch(/ORCHID-7391[^]*Steps taken:[^]*note-1\.txt/)
})
