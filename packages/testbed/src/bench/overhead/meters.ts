/** Meters that other load on the machine disturbs little. */
import { GCProfiler, getHeapStatistics } from 'node:v8'
import { sum } from '../report.ts'

export interface Job {
  work: () => unknown
  /** Runs in each sample. A short job needs several, to meet as much garbage collection as a long one. */
  repeats: number
}

/** In milliseconds. Blind to time spent waiting for a core, but too coarse for microseconds. */
function cpuClock(): number {
  const { user, system } = process.threadCpuUsage()
  return (user + system) / 1000
}

/** The best time for one run of each job. The jobs take turns, so that they meet the same load. */
export function bestTimes<Name extends string>(
  jobs: Record<Name, Job>,
  samples: number,
  clock: () => number = cpuClock,
): Record<Name, number> {
  const best = {} as Record<Name, number>
  for (let sample = 0; sample < samples; sample++) {
    for (const [name, { work, repeats }] of Object.entries<Job>(jobs) as [Name, Job][]) {
      const start = clock()
      for (let run = 0; run < repeats; run++) work()
      best[name] = Math.min(best[name] ?? Infinity, (clock() - start) / repeats)
    }
  }
  return best
}

/** All the heap that one run allocates, freed or not. Its peak use of the heap is no more than this. */
export function allocatedBytes({ work, repeats }: Job): number {
  const profiler = new GCProfiler()
  profiler.start()
  const before = getHeapStatistics().used_heap_size
  for (let run = 0; run < repeats; run++) work()
  const after = getHeapStatistics().used_heap_size
  const freed = profiler
    .stop()
    .statistics.map(
      ({ beforeGC, afterGC }) => beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize,
    )
  return (after - before + sum(freed)) / repeats
}
