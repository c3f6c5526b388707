/** dsh retries a failed compaction before every step. This spaces the tries of a session that keeps failing. */
import type { Report } from './compact.ts'
import type { Attempt, Job, Streak } from './job.ts'

const MAX_SKIPPED = 15

export interface Standing extends Streak {
  /** Failed tries since the last summary, passing faults aside. */
  tries: number
  /** How many more compactions under pressure send nothing. */
  toSkip: number
  /** The attempts of the last failed try. */
  attempts: readonly Attempt[]
}

export const CLEAN: Standing = { faults: 0, tries: 0, toSkip: 0, attempts: [] }

/** The tries after a failure are 1, 2, 4, 8 and then 16 steps apart. A passing fault starts no pause. */
export function standingAfter(before: Standing, { outcome, attempts }: Report, job: Job): Standing {
  const failure = attempts.at(-1)?.failure
  if (outcome === 'summary' || failure === undefined) return CLEAN
  if (failure.kind === 'passing') return { ...before, faults: before.faults + 1 }
  if (failure.kind === 'not-ours' || !job.hasNews || job.occasion === 'manual') return before
  const toSkip = Math.min(MAX_SKIPPED, 2 ** before.tries - 1)
  return { failure, faults: 0, tries: before.tries + 1, toSkip, attempts }
}
