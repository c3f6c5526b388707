/**
 * Whether a main request was refused for its size. Providers word their errors freely, under any status, so the wording
 * is never asked. Any error that dsh does not know as an overflow needs all of this:
 *
 * 1. The request produced no output, is the largest yet, and was not throttled.
 * 2. It is refused twice, the test request is answered, and it is refused twice more.
 * 3. The refusals outlast a minute, unless this error has proved to be the route's limit before.
 * 4. The same error has not passed by itself earlier in this session.
 */
import { errorKey, isThrottling } from '../../session/errors.ts'
import type { LlmFailure } from '../../session/types.ts'

/** Before the test request, and again after it. A single refusal may be a passing fault. */
const REFUSALS = 2
/** Throttling also lets a small request through where a large one must wait, and its quotas are by the minute. */
const OUTLAST_MS = 60_000
/** Our estimate may be off by this much from one request to another. */
const NEAR = 0.8
/** Where dsh retries without end, the test request waits for this many refusals. */
const REFUSALS_WHILE_DSH_RETRIES = 6

export interface Refusal {
  failure: LlmFailure
  tokens: number
  hadOutput: boolean
}

export type DshAction = 'gives-up' | 'retries' | 'retries-for-ever'

/** The running step's refusals, which were all with the same error. */
interface Suspicion {
  key: string
  /** Since the test request, once that has been answered. */
  refusals: number
  isTested: boolean
  /** From this time on, a refusal is no throttling. */
  outlastsAt: number
}

export class Evidence {
  #largestTokens = 0
  readonly #proven: Set<string>
  /** Errors after which a request of at least that size was answered. */
  readonly #passed = new Set<string>()
  /** Errors since the last answer, each with the size of the request that it refused. */
  readonly #open = new Map<string, number>()
  /** A step gets one inquiry: once that is `closed`, its errors are dsh's alone. */
  #suspicion: Suspicion | 'closed' | undefined

  /** @param proven - the errors that have proved to be about size on this route, in any session. */
  constructor(proven = new Set<string>()) {
    this.#proven = proven
  }

  get largestTokens(): number {
    return this.#largestTokens
  }

  /** @returns whether this refusal completes the evidence. */
  addRefusal({ failure, tokens, hadOutput }: Refusal): boolean {
    const key = errorKey(failure)
    this.#open.set(key, tokens)
    if (this.#suspicion === 'closed') return false
    const outlastsAt = this.#proven.has(key) ? 0 : Date.now() + OUTLAST_MS
    const suspicion = this.#suspicion ?? { key, refusals: 0, isTested: false, outlastsAt }
    const mayBeSize = !hadOutput && tokens > this.#largestTokens && !isThrottling(failure)
    if (!mayBeSize || suspicion.key !== key) {
      // Another error before the test request only starts the count again.
      this.#suspicion = suspicion.isTested ? 'closed' : undefined
      return false
    }
    this.#suspicion = suspicion
    suspicion.refusals++
    if (!suspicion.isTested || suspicion.refusals < REFUSALS || Date.now() < suspicion.outlastsAt) return false
    this.#suspicion = 'closed'
    if (this.#passed.has(key)) return false
    this.#proven.add(key)
    this.#open.clear()
    // The limit lies just above what was answered, so from now on a request that comes near it is suspect too.
    this.#largestTokens = Math.min(this.#largestTokens, NEAR * tokens)
    return true
  }

  addAnswer(tokens: number): void {
    for (const [key, refusedTokens] of this.#open) {
      if (tokens >= refusedTokens) this.#passed.add(key)
    }
    this.#open.clear()
    this.#largestTokens = Math.max(this.#largestTokens, tokens)
  }

  /** What the evidence needs next. dsh's own retries count, and come first: a test can cost a server its cache. */
  nextNeed(dsh: DshAction): 'test' | 'resend' | 'wait' | undefined {
    const suspicion = this.#suspicion
    if (suspicion === undefined || suspicion === 'closed' || dsh === 'retries') return undefined
    if (suspicion.isTested) return Date.now() < suspicion.outlastsAt ? 'wait' : 'resend'
    const needed = dsh === 'gives-up' ? REFUSALS : REFUSALS_WHILE_DSH_RETRIES
    return suspicion.refusals < needed ? 'resend' : 'test'
  }

  addTest(wasAnswered: boolean): void {
    const suspicion = this.#suspicion
    if (suspicion === undefined || suspicion === 'closed') return
    this.#suspicion = wasAnswered ? { ...suspicion, refusals: 0, isTested: true } : 'closed'
  }

  endStep(): void {
    this.#suspicion = undefined
  }
}
