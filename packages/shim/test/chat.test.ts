import { expect, test } from 'vitest'
import { answerQuery } from '../src/plugins/recall/answer.ts'
import { lossStatus, restoreAnswer } from '../src/plugins/restore/notices.ts'
import { compactionStatus } from '../src/plugins/summary/tell/status.ts'
import { optionsNotice, overview } from '../src/plugins/command/overview.ts'
import { lossesOf } from '../src/plugins/restore/losses.ts'
import { recordBudget, writeRecord } from '../src/checkpoint/budget.ts'
import { factsOf } from '../src/checkpoint/facts.ts'
import { isFromUser } from '../src/checkpoint/items.ts'
import { modelFreeCheckpoint } from '../src/checkpoint/model-free.ts'
import { readRecord } from '../src/checkpoint/record.ts'
import { CAUSES } from '../src/plugins/summary/causes.ts'
import { textOf } from '../src/session/messages.ts'
import { readConfig } from '../src/options/config.ts'
import { POSTPONED, SUMMARY } from './fixtures.ts'
import { Log, materialOf } from './log.ts'

const windowTokens = 16_384
const CHATTER =
  'The retry loop in src/login.ts waits on a real timer. That explains the flaky run, and the fix is small.'

function lossesIn({ entries, visible }) {
  const hidden = entries.filter((entry) => entry.kind === 'checkpoint' || !visible.includes(entry))
  return lossesOf(hidden, visible, { windowTokens })
}
const overviewOf = ({ conversation }, config = {}) =>
  overview(readConfig(config), [
    compactionStatus(conversation.compactions),
    lossStatus(lossesIn(conversation), false, config.record !== false),
  ])
const withRecord = (log) => `${SUMMARY}\n\n${writeRecord(factsOf(log.history), { bytes: recordBudget(windowTokens) })}`
function logOf(count, chars) {
  const log = new Log()
  for (let index = 0; index < count; index++) log.say(`Message ${index} `.padEnd(chars, 'words ')).end()
  return log
}
const followAdvice = (log) =>
  answerQuery(log.conversation, /\/compaction recall (\S+)/.exec(overviewOf(log))[1], windowTokens).text
const failed = (log, error) => log.add('compaction/end', { compactionId: `f${log.events.length}`, error })

test('chatter that stock dsh saved is not taken for the last good summary, and a restore masks only its record', () => {
  const log = new Log().say('API_KEY=first111').end().compact(`${SUMMARY} DB_PASSWORD=hunter22`)
  const { restore } = lossesIn(log.compact(CHATTER).compact('Let me look.').conversation)
  expect(restore.what).toBe('1 of your messages and the last good summary')
  expect(restore.text).toContain(`${SUMMARY} DB_PASSWORD=hunter22`)
  expect(restore.text).not.toMatch(/real timer|first111/)
})

test('a summary that was made from junk does not count until a record has come', () => {
  const log = logOf(1, 50).compact(`${SUMMARY} Good.`).compact(CHATTER).compact(`${SUMMARY} Of junk.`).compact(CHATTER)
  const modelFree = () => textOf(modelFreeCheckpoint(materialOf(log), 'it failed'))
  for (const text of [lossesIn(log.conversation).restore.text, modelFree()]) expect(text).toContain(`${SUMMARY} Good.`)
  log.compact(withRecord(log))
  expect(modelFree()).not.toContain('Good.')
})

test('a restore counts what it sent, says what did not fit, and settles the matter', () => {
  const log = logOf(80, 290).compact(SUMMARY)
  expect(overviewOf(log)).toMatch(/^Protected.*run \/compaction restore/)
  const losses = lossesIn(log.conversation)
  const sent = readRecord(losses.restore.text).items.filter(isFromUser)
  const whole = sent.filter(({ text }) => text.length === 290).length
  const tally = `${whole} whole, ${sent.length - whole} cut short, ${80 - sent.length} left out`
  expect(restoreAnswer(losses, false)).toContain(
    `Restored ${sent.length} of your messages. Not all of your messages fit: ${tally}.`,
  )

  log.tell({ kind: 'plugin:dsh-tool-choice' }, losses.restore.text)
  expect(restoreAnswer(lossesIn(log.conversation), false)).toContain(
    `no more fits.\nYour earlier messages, as the model has them: ${tally}.`,
  )
  expect(overviewOf(log)).not.toMatch(/restore|Nothing needs doing/)
  expect(overviewOf(log.compact(withRecord(log)))).not.toContain('restore')
})

test('a cut is reported, and a healthy session gets no advice', () => {
  const long = logOf(1, 9000)
  expect(overviewOf(long.compact(withRecord(long)))).toMatch(
    /^Protected. 1 of your messages did not fit[^]*1 cut short/,
  )
  const healthy = logOf(16, 290)
  healthy.compact(withRecord(healthy)).goal('create', 'A later goal')
  expect(overviewOf(healthy)).toMatch(/^Protected. Nothing needs doing[^]*16 whole\.$/)
  expect(overviewOf(logOf(2, 50).compact(SUMMARY), { record: false })).toMatch(/^Partly.* Nothing needs doing/)
})

test('key-for-the-day: a masked message counts as masked, and needs nothing doing', () => {
  const log = new Log().say(`For every call today use PAY_KEY=${'sk'}_test_q7Zk2LmX9vB4nR8tY1cW5hJ3`).end()
  log.compact(withRecord(log))
  expect(overviewOf(log)).toMatch(/^Protected. Nothing needs doing[^]*: 1 with a credential masked\./)
  expect(overviewOf(log)).not.toContain('q7Zk2')
  expect(followAdvice(log)).toContain('q7Zk2LmX9vB4nR8tY1cW5hJ3')
  log.say('Why does it say [masked]?').end().compact(withRecord(log))
  expect(lossesIn(log.conversation)).toMatchObject({ seen: { whole: 1, masked: [{}], cuts: [], gone: 0 } })
})

test('a stored masked copy is not counted as a summary, and its bare mark counts as masked', () => {
  const log = new Log().say('DB_PASSWORD=hunter22')
  const checkpoint = withRecord(log)
  log.compact(checkpoint).end().compact(checkpoint.replace('hunter22', '[masked]'))
  expect(overviewOf(log)).toContain('So far: 1 summary.')
  expect(lossesIn(log.conversation).seen).toMatchObject({ whole: 0, masked: [{}] })
})

test('an outage has one fix, whether it ended in a failure or in a model-free checkpoint', () => {
  const { reason, fix } = CAUSES.passing
  const log = failed(failed(logOf(1, 50), '503 Service\nUnavailable'), POSTPONED)
  expect(overviewOf(log)).toMatch(new RegExp(`^.*To fix it, ${fix}[^]*«503 Service Unavailable»`))
  log.compact(textOf(modelFreeCheckpoint(materialOf(log), reason)))
  expect(overviewOf(log).split('\n')[0]).toContain(`To fix it, ${fix}`)
})

test('a typo beside options that turn protection off is told truly', () => {
  const notice = optionsNotice(readConfig({ quite: true, record: false, lastResort: false }))
  expect(notice.why).toMatch(/Partly protected, with record and lastResort turned off\.$/)
})

test('a cut names the message, how much it lost and how to get that back', () => {
  const log = logOf(1, 10_400)
  const checkpoint = withRecord(log)
  const lost = Number(/(\d+) characters left out/.exec(checkpoint)[1]).toLocaleString('en')
  expect(overviewOf(log.compact(checkpoint))).toMatch(
    new RegExp(`«Message 0 words[^»]*» lacks ${lost} of its 10,400 characters`),
  )
  expect(followAdvice(log)).toContain('words words')
})

test("dsh's own error is not blamed on the provider", () => {
  const told = overviewOf(failed(logOf(1, 50), 'compaction: session surface changed during summarization'))
  expect(told).toContain('session surface changed')
  expect(told).not.toContain('provider')
})

test('a restore that is still visible after the next compaction counts, and no second one is advised', () => {
  const log = logOf(1, 6000)
  const smallRecord = () => `${SUMMARY}\n\n${writeRecord(factsOf(log.history), { bytes: 2000 })}`
  log.compact(smallRecord())
  expect(overviewOf(log)).toContain('1 cut short')
  log.tell({ kind: 'plugin:dsh-tool-choice' }, lossesIn(log.conversation).restore.text).compact(smallRecord(), 1)
  expect(overviewOf(log)).toMatch(/^Protected. Nothing needs doing[^]*1 whole\.$/)
})

test('a summary that is no smaller is no fault, and the first line names the cut', () => {
  const log = logOf(1, 9000)
  log.compact(withRecord(log))
  failed(log, 'summary is not smaller than the shadowed content (9 estimated framed tokens >= 5)')
  failed(log, 'dsh-tool-choice: no summary from a/b, so the history is kept. Attempt 1 (cached) [not-smaller]: «## P».')
  expect(overviewOf(log)).toMatch(/^Protected. 1 of your messages did not fit[^]*So far: 1 summary\./)
})

test('the wait includes a compaction that was stopped', () => {
  const compactions = [
    { startedAt: 0, end: { time: 11_000, error: 'compaction was cancelled' } },
    { startedAt: 20_000, end: { time: 40_000 }, saved: { text: SUMMARY } },
  ]
  expect(compactionStatus(compactions)).toEqual({ lines: ['So far: 1 summary. You waited 31 s.'] })
})
