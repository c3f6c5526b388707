/** Stands between dsh and the simulated provider, and lets each reply out as fast as a server writes it. */
import type { ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import type { SimulatedProvider } from '../../simulator/provider.ts'
import { Clock } from './clock.ts'
import type { Job, Server } from './job.ts'

/**
 * Neither dsh's own work nor the shim's timers speed up. So the clock keeps real time for this long after a reply or a
 * user's message, and after a main request has joined the queue.
 */
const REAL_MS = { betweenRequests: 1000, inQueue: 300 }
const POLL_MS = 5
const SILENCE_MS = 60_000

const isSummary = ({ exchange }: Job): boolean => exchange.kind === 'compaction'

export class TimedProxy implements Disposable {
  readonly jobs: Job[] = []
  readonly clock: Clock = new Clock(() => this.#speed())
  readonly #provider: SimulatedProvider
  readonly #server: Server
  readonly #open = new Set<Job>()
  #dueAt = 0
  #realUntil = 0
  #failure: unknown

  constructor(provider: SimulatedProvider, server: Server) {
    this.#provider = provider
    this.#server = server
  }

  #speed(): number {
    const isAnswering = [...this.#open].some((job) => !isSummary(job) && job.firstTokenAt !== undefined)
    const isStalled = this.#open.size > 0 && performance.now() >= this.#realUntil
    return isAnswering || isStalled ? this.#server.speedUp : 1
  }

  /** From now on, the user waits for the next main request. */
  expectRequest(): void {
    this.#dueAt = this.clock.now
    this.#realUntil = performance.now() + REAL_MS.betweenRequests
  }

  handle(body: Buffer, response: ServerResponse): void {
    const left = new AbortController()
    response.on('close', () => left.abort())
    this.#relay(body.toString(), response, left.signal).catch((error: unknown) => {
      if (!left.signal.aborted) this.#failure = error
    })
  }

  async #relay(body: string, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const reply = await fetch(`${this.#provider.baseURL}/chat/completions`, { method: 'POST', body })
    const stream = await reply.text()
    const sent: unknown = JSON.parse(body)
    const exchange = this.#provider.exchanges.findLast(({ raw }) => isDeepStrictEqual(raw, sent))
    if (!reply.ok || exchange === undefined) throw new Error(`the simulated provider answered: ${stream}`)
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    if (exchange.kind === 'other') return void response.end(stream)

    const job: Job = {
      exchange,
      signal,
      dueAt: this.#dueAt,
      arrivedAt: this.clock.now,
      isBesideSummary: [...this.#open].some(isSummary),
      isComplete: false,
      prefillSeconds: 0,
      tokens: { cached: 0, prefilled: 0, output: 0 },
    }
    this.jobs.push(job)
    this.#open.add(job)
    const mayQueue = job.isBesideSummary && this.#server.hasQueue
    if (!isSummary(job)) this.#realUntil = performance.now() + (mayQueue ? REAL_MS.inQueue : 0)
    await this.#pace(job, stream.split(/(?<=\n\n)/), response).finally(() => {
      job.endedAt = this.clock.now
      this.#open.delete(job)
    })
  }

  async #pace(job: Job, events: string[], response: ServerResponse): Promise<void> {
    let written = 0
    for await (const _ of this.#server.work(job, this.clock)) {
      job.firstTokenAt ??= this.clock.now
      // The first event only names the role, and the last two end the reply.
      const share = job.tokens.output / job.exchange.usage.completion_tokens
      const ready = 1 + Math.ceil(share * (events.length - 3))
      if (ready > written) response.write(events.slice(written, ready).join(''))
      written = ready
    }
    if (job.signal.aborted) return
    job.isComplete = true
    response.end(events.slice(written).join(''))
    if (!isSummary(job)) this.expectRequest()
  }

  async #until(isOver: () => boolean): Promise<void> {
    while (!isOver()) {
      if (this.#failure !== undefined) throw this.#failure
      await sleep(POLL_MS)
    }
  }

  /** Resolves once so many main requests have been answered in all. */
  untilStep(steps: number): Promise<void> {
    const answered = (): Job[] => this.jobs.filter((job) => job.isComplete && !isSummary(job))
    let busyAt = performance.now()
    return this.#until(() => {
      if (this.#open.size > 0) busyAt = performance.now()
      if (performance.now() > busyAt + SILENCE_MS) throw new Error(`dsh stopped before step ${steps}`)
      return answered().length >= steps
    })
  }

  /** The rest of a pause is skipped once the server has nothing to do. */
  pause(seconds: number): Promise<void> {
    const end = this.clock.now + seconds
    return this.#until(() => this.clock.now >= end || (this.#open.size === 0 && performance.now() >= this.#realUntil))
  }

  [Symbol.dispose](): void {
    this.clock[Symbol.dispose]()
  }
}
