/** dsh retries a failed compaction before every step. This spaces the retries of a session that keeps failing. */
import type { Plan } from '../request/build.ts'

const MAX_SKIPPED = 15

export interface FailureStreak {
  route: string
  failures: number
  /** How many more automatic compactions send nothing. */
  toSkip: number
  /** The one request that the next try sends. Absent after provider errors, which cost nothing: that try is a full one. */
  probe?: Plan
  /** What the last try ran into. */
  account: string
}

/** The tries after a failure are 1, 2, 4, 8 and then 16 steps apart. */
export function extendStreak(
  streak: FailureStreak | undefined,
  failure: Pick<FailureStreak, 'route' | 'probe' | 'account'>,
): FailureStreak {
  const failures = (streak?.failures ?? 0) + 1
  return { ...failure, failures, toSkip: Math.min(MAX_SKIPPED, 2 ** (failures - 1) - 1) }
}
