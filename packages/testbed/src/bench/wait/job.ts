/** One request as the server saw it, and what a server must do with one. Times are on the server's clock. */
import type { Exchange } from '../../simulator/provider.ts'
import type { Clock } from './clock.ts'

export interface Job {
  /** The request, and the simulated model's reply. */
  exchange: Exchange
  /** Aborts when the client leaves. */
  signal: AbortSignal
  /** When the reply or the user's message before it was complete. */
  dueAt: number
  arrivedAt: number
  firstTokenAt?: number
  endedAt?: number
  isBesideSummary: boolean
  isComplete: boolean
  prefillSeconds: number
  /** As far as the server got. */
  tokens: { cached: number; prefilled: number; output: number }
}

export interface Server extends AsyncDisposable {
  /** How much faster than real time its clock may run. */
  speedUp: number
  /** A request may have to wait for a slot. */
  hasQueue: boolean
  /** Yields whenever the job has more output tokens, and returns when it is done or dropped. */
  work(job: Job, clock: Clock): AsyncIterable<void>
}
