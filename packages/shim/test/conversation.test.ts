import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { verdictOnEntry } from '../src/checkpoint/verdict.ts'
import { Conversation } from '../src/session/conversation.ts'
import { SUMMARY, text } from './fixtures.ts'

/** Writes a log as dsh does, in format 0 or 4, and keeps its surface the plain way. */
function logIn(format) {
  const events = []
  let surface = []
  const append = (type, data, surfaceOp) => events.push({ type, seq: events.length, data, surfaceOp }) - 1
  const replacing = (start, end) => (format === 0 ? { start, end } : { startSeq: start, endSeq: end })
  const result = (id, output) =>
    format === 0
      ? { id, role: 'user', content: [{ type: 'tool-result', toolCallId: id, content: [text(output)] }] }
      : { id, role: 'tool', toolCallId: id, content: [text(output)] }
  const show = (seq, shown) => surface.push({ seq, shown })
  return {
    events,
    append,
    shown: () => surface.map(({ shown }) => shown),
    messages: () => surface.map(({ seq }) => events[seq].data.message ?? events[seq].data),
    say(words) {
      const message = { id: words, role: 'user', content: [text(words)], source: { kind: 'user' } }
      show(append('user/message', message, 'append'), words)
    },
    get: (output) => show(append('tool/result', { message: result(output, output) }, 'append'), output),
    prune() {
      const node = surface.findLast(({ shown }) => shown.startsWith('output'))
      if (!node) return
      append('compaction/prune', { shadowedSeqs: [node.seq] })
      const seq = append('tool/result', { message: result(node.shown, 'pruned') }, replacing(node.seq, node.seq))
      Object.assign(node, { seq, shown: 'pruned' })
    },
    compact(kept, summary = `checkpoint ${events.length}`) {
      const shadowedSeqs = surface.slice(0, Math.max(1, surface.length - kept)).map(({ seq }) => seq)
      const compactionId = `c${events.length}`
      append('compaction/summary', { compactionId, shadowedSeqs, summary: [text(summary)], llmStreamCall: true })
      const content = ['<compacted-summary>', summary, '</compacted-summary>'].map(text)
      const source = { kind: format === 0 ? 'plugin' : 'compact-checkpoint', compactionId }
      const message = { id: compactionId, role: 'user', content, source }
      const seq = append('user/message', message, replacing(shadowedSeqs[0], shadowedSeqs.at(-1)))
      surface = [{ seq, shown: summary }, ...surface.slice(shadowedSeqs.length)]
    },
  }
}
const texts = (entries) => entries.map((entry) => entry.text)
const originals = (entries) => texts(entries.filter(({ kind }) => kind !== 'checkpoint'))

test('however pruning and compaction fell, each original is either seen or hidden, and the history has all in order', async () => {
  const steps = fc.array(fc.oneof(fc.constantFrom('say', 'get', 'get', 'prune'), fc.nat(4)), { maxLength: 50 })
  const property = fc.property(fc.constantFrom(0, 4), steps, (format, steps) => {
    const log = logIn(format)
    const written = []
    for (const [index, step] of ['say', ...steps].entries()) {
      if (typeof step === 'number') log.compact(step)
      else if (step === 'prune') log.prune()
      else log[step]((written[written.length] = `${step === 'get' ? 'output' : 'words'} ${index}`))
    }
    const conversation = new Conversation(log.events)
    expect(texts(conversation.visible)).toEqual(log.shown())
    expect(originals(conversation.hidden())).toEqual(written.filter((each) => !log.shown().includes(each)))
    expect(originals(conversation.historyOf(log.messages()))).toEqual(written)
  })
  await fc.assert(property, { seed: 5521, numRuns: 300 })
})

test('a turn says how it ended', () => {
  const log = logIn(4)
  const reasons = [{ kind: 'completed' }, { kind: 'aborted', reason: { kind: 'user' } }, { kind: 'error' }, null, null]
  for (const [turn, reason] of reasons.entries()) {
    log.append('turn/start', { turn })
    log.say(`request ${turn}`)
    if (reason) log.append('turn/end', { turn, reason })
  }
  const endings = new Conversation(log.events).entries.map(({ turn }) => turn.ending)
  expect(endings).toEqual(['completed', 'stopped', 'broken-off', 'broken-off', 'running'])
})

test.each([
  [SUMMARY, 'summary'],
  ['The tests in that folder all pass now. The parser was the cause, and the fix was a small one.', 'junk'],
])("what dsh's engine saved is judged by the sections that it asked for", (saved, kind) => {
  const log = logIn(0)
  log.say('Go')
  log.compact(0, saved)
  expect(
    new Conversation(log.events).entries.map((entry) =>
      entry.kind === 'checkpoint' ? verdictOnEntry(entry).kind : undefined,
    ),
  ).toEqual([undefined, kind])
})
