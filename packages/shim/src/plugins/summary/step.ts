/** What has gone wrong with the main request of the running step. */
import type { LlmFailure, Request } from '../../session/types.ts'

export interface FailedStep {
  /** The request that failed last. */
  request?: Request
  /** Whether the test request was answered. It is sent once a step, since it can cost a server its cache. */
  testAnswered?: boolean
  /** The provider's own error, once it has proved to be an overflow. */
  proved?: LlmFailure
  /** dsh has tried to compact for it. */
  wasRecovered?: boolean
  /** dsh is recovering from an overflow, so a compaction now is the task's last chance. */
  isLastChance?: boolean
}
