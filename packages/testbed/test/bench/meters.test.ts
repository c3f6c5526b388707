import { expect, test } from 'vitest'
import { allocatedBytes, bestTimes } from '../../src/bench/overhead/meters.ts'

test('memory that is freed during the work still counts', () => {
  const kept = []
  const bytes = allocatedBytes({ work: () => (kept[0] = Array(10_000).fill(1)), repeats: 2000 })
  expect(bytes / (10_000 * 8)).toBeCloseTo(1, 0)
})

test('a job is timed by its best sample, for one run', () => {
  const costs = [9, 9, 2, 4, 5, 5]
  let now = 0
  expect(bestTimes({ job: { work: () => (now += costs.shift()), repeats: 2 } }, 3, () => now)).toEqual({ job: 3 })
})
