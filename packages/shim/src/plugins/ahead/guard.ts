/**
 * Keeps a summary that is written ahead from costing anybody else's request. It sees the requests of every session,
 * since they share the provider.
 */
import { setTimeout as sleep } from 'node:timers/promises'
import type { Shared } from '../../host/child.ts'
import { isOutput } from '../../host/main-requests.ts'
import type { Action, Host } from '../../host/types.ts'
import { statusOf } from '../../session/errors.ts'
import type { Chunk, LlmFailure, Request } from '../../session/types.ts'
import { callerSignalOf } from '../summary/ask/send.ts'
import { barredNotice } from './notices.ts'
import type { Preparation } from './preparation.ts'

/** A server needs a moment to see that a client has hung up. */
const HANG_UP_MS = 50
/** Plans that allow one request at a time refuse a second with one of these. */
const PLACE_TAKEN_STATUSES = [403, 429]
/** Such a plan may go on with a request that was hung up on, so the summary gets this long to free the place by ending. */
const PLACE_TAKEN_WAIT_MS = 60_000
/** No summary can be the cause of a refused key. */
const BAD_KEY_STATUS = 401

interface OpenRequest {
  provider: string
  /** A summary has been under way at some time since the request was sent. */
  wasOverlapped: boolean
}

export class Guard {
  readonly #host: Host
  readonly #shared: Shared
  readonly #summaries = new Set<Preparation>()
  readonly #open = new Set<OpenRequest>()
  /** The providers on which a request has failed beside a summary. */
  readonly #barred = new Set<string>()
  /** The signals of the steps whose main request is to be sent once more. */
  readonly #toResend = new WeakSet<AbortSignal>()

  constructor(host: Host, shared: Shared) {
    this.#host = host
    this.#shared = shared
  }

  isBarred(provider: string): boolean {
    return this.#barred.has(provider)
  }

  isIdle(provider: string): boolean {
    return this.#openOn(provider).length + this.#summariesOn(provider).length === 0
  }

  add(summary: Preparation): void {
    this.#summaries.add(summary)
    void summary.done.then(() => this.#summaries.delete(summary))
    for (const open of this.#openOn(summary.route.provider)) open.wasOverlapped = true
  }

  /** The summary that an engine's request is for, known by the signal that the engine passes on. */
  summaryOf({ signal }: Request): Preparation | undefined {
    return [...this.#summaries].find((summary) => summary.signal === signal)
  }

  dropAll(): void {
    for (const summary of this.#summaries) summary.drop()
  }

  /** A retry, once, for a step whose request has just failed beside a summary. */
  resendFor(stepSignal: AbortSignal): Action {
    return this.#toResend.delete(stepSignal) ? { kind: 'retry' } : undefined
  }

  /** Holds a request back while a summary needs the provider to itself, and sees to one that fails beside a summary. */
  async *watch(request: Request, send: () => AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    const { provider, signal } = request
    if (this.#summariesOn(provider).some((summary) => summary.signal === callerSignalOf(request))) return yield* send()
    for (const summary of this.#summariesOn(provider)) if (summary.isExclusive) await summary.untilDone(signal)

    const open: OpenRequest = { provider, wasOverlapped: this.#summariesOn(provider).length > 0 }
    let hadOutput = false
    this.#open.add(open)
    try {
      for await (const chunk of send()) {
        hadOutput ||= isOutput(chunk)
        const failure = chunk.type === 'finish' && chunk.reason.kind === 'error' ? chunk.reason.failure : undefined
        if (open.wasOverlapped && failure !== undefined && statusOf(failure) !== BAD_KEY_STATUS) {
          await this.#clearWay(request, failure)
          // Only the agent loop can take back a reply that has begun.
          if (signal !== undefined && this.#shared.mainRequests.isMain(request)) this.#toResend.add(signal)
          else if (!hadOutput) return yield* this.#host.llm.stream({ ...request })
        }
        yield chunk
      }
    } finally {
      this.#open.delete(open)
    }
  }

  #summariesOn(provider: string): Preparation[] {
    return [...this.#summaries].filter(({ route, isRunning }) => isRunning && route.provider === provider)
  }

  #openOn(provider: string): OpenRequest[] {
    return [...this.#open].filter((open) => open.provider === provider)
  }

  /** Resolves once no summary is left on the provider. None starts there again. */
  async #clearWay({ provider, sessionId, signal }: Request, failure: LlmFailure): Promise<void> {
    if (!this.#barred.has(provider)) this.#shared.chat.notify(sessionId, barredNotice(provider))
    this.#barred.add(provider)
    const summaries = this.#summariesOn(provider)
    if (PLACE_TAKEN_STATUSES.includes(statusOf(failure))) {
      await Promise.all(summaries.map((summary) => summary.untilDone(signal, PLACE_TAKEN_WAIT_MS)))
    }
    for (const summary of summaries) summary.drop()
    await sleep(HANG_UP_MS)
  }
}
