/** Meters that other load on the machine disturbs little. */
import { GCProfiler, getHeapStatistics } from 'node:v8'
import { sum } from '../report.ts'

export interface Job {
  work: () => unknown
  /** Runs in each sample. A short job needs several, to meet as much garbage collection as a long one. */
  repeats: number
}

/** The CPU milliseconds of one run of each job, at its best. The jobs take turns, so that they meet the same load. */
export function cpuTimes<Name extends string>(jobs: Record<Name, Job>, samples: number): Record<Name, number> {
  const best = {} as Record<Name, number>
  for (let sample = 0; sample < samples; sample++) {
    for (const [name, { work, repeats }] of Object.entries<Job>(jobs) as [Name, Job][]) {
      const start = process.threadCpuUsage()
      for (let run = 0; run < repeats; run++) work()
      const { user, system } = process.threadCpuUsage(start)
      best[name] = Math.min(best[name] ?? Infinity, (user + system) / 1000 / repeats)
    }
  }
  return best
}

/** All the heap that `work` allocates, freed or not. Its peak use of the heap is no more than this. */
export function allocatedBytes(work: () => unknown): number {
  const profiler = new GCProfiler()
  profiler.start()
  const before = getHeapStatistics().used_heap_size
  work()
  const after = getHeapStatistics().used_heap_size
  const freed = profiler
    .stop()
    .statistics.map(
      ({ beforeGC, afterGC }) => beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize,
    )
  return after - before + sum(freed)
}
