import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { Pauses } from '../src/plugins/ahead/pauses.ts'
import { Priority } from '../src/plugins/ahead/priority.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

describe('a main reply that falls silent', () => {
  const main = { provider: 'local', model: 'stub', messages: [] }

  /** `onMayPrepare` is called with the first word, and the second follows after the silence. */
  async function reply(priority, silenceMs, onMayPrepare = () => {}) {
    async function* send() {
      yield { type: 'text-delta', text: 'One' }
      await vi.advanceTimersByTimeAsync(silenceMs)
      yield { type: 'text-delta', text: ' two' }
    }
    await Array.fromAsync(priority.watch(main, 100, send, { onMayPrepare }))
  }

  test.each([
    ['drops a summary whose prompt is being read', { silenceMs: 5000 }, true],
    ['keeps it after a short silence', { silenceMs: 500 }, false],
    ['keeps it on a route that is often silent for as long', { silenceMs: 5000, usualMs: 4000 }, false],
    ['keeps one that is being written', { silenceMs: 5000, hasOutput: true }, false],
    ["keeps one on another provider's server", { silenceMs: 5000, provider: 'hosted' }, false],
  ])('%s', async (_, { silenceMs, usualMs = 50, ...facts }, isDropped) => {
    const priority = new Priority()
    const summary = { main, provider: 'local', isRunning: true, done: new Promise(() => {}), drop: vi.fn(), ...facts }
    await reply(priority, usualMs)
    await reply(priority, silenceMs, () => priority.add(summary))
    expect(summary.drop.mock.calls.length > 0).toBe(isDropped)
    expect(priority.loadOf(main).concurrency === 'serial').toBe(isDropped)
  })
})

const miss = (seconds) => ({ seconds, isSummaryUnderWay: true })
const pause = (seconds) => ({ seconds, isSummaryUnderWay: false })

test.each([
  ['one miss', [miss(20)], false],
  ['two misses', [miss(20), miss(25)], true],
  ['two misses, and a pause like them', [miss(20), miss(25), pause(30)], true],
  ['two misses, and a longer pause', [miss(20), miss(25), pause(60)], false],
  ['a long pause between two misses', [miss(20), pause(180), miss(25)], false],
])('whether pauses are too short after %s', (_, seen, areTooShort) => {
  const pauses = new Pauses()
  for (const { seconds, isSummaryUnderWay } of seen) {
    pauses.begin()
    vi.advanceTimersByTime(seconds * 1000)
    pauses.end(isSummaryUnderWay)
  }
  expect(pauses.areTooShort).toBe(areTooShort)
})
