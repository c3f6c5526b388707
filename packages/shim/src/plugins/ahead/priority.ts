/** Lets main requests come first: a summary that is in the way of one is dropped, and its route is known for it. */
import { setTimeout as sleep } from 'node:timers/promises'
import { isOutput } from '../../host/main-requests.ts'
import { routeName } from '../../options/route.ts'
import type { Chunk, Request, Route } from '../../session/types.ts'
import type { Preparation } from './preparation.ts'
import { RouteLoad } from './route.ts'

/** For the server to see that a dropped request has gone. */
export const HANG_UP_MS = 50

export interface MainListener {
  /** A summary may start: the request holds its place on the server, and on a tried route the turn is known to go on. */
  onMayPrepare(): void
  /** It failed while a summary may have been in its way, so it is worth sending again. */
  onBlocked(): void
}

function isCall(chunk: Chunk): boolean {
  return chunk.type === 'tool-call-delta' || (chunk.type === 'block-end' && chunk.block.type === 'tool-call')
}

export class Priority {
  readonly #loads = new Map<string, RouteLoad>()
  readonly #preparations = new Set<Preparation>()

  loadOf(route: Route): RouteLoad {
    const load = this.#loads.get(routeName(route)) ?? new RouteLoad()
    this.#loads.set(routeName(route), load)
    return load
  }

  add(preparation: Preparation): void {
    this.#preparations.add(preparation)
    void preparation.done.then(() => this.#preparations.delete(preparation))
  }

  dropAll(): void {
    for (const preparation of this.#preparations) preparation.drop()
  }

  /** Of any session, since a subagent shares its parent's server. */
  #runningOn({ provider }: Route): Preparation[] {
    return [...this.#preparations].filter((preparation) => preparation.isRunning && preparation.provider === provider)
  }

  #makeWay(request: Request, inTheWay: readonly Preparation[]): void {
    for (const preparation of inTheWay) {
      this.loadOf(request).concurrency = 'serial'
      this.loadOf(preparation.main).concurrency = 'serial'
      preparation.drop()
    }
  }

  /** A server that reads a long prompt in another slot all but stops the reply that it is writing. */
  #makeWayForReply(request: Request): void {
    const beingRead = this.#runningOn(request).filter(({ hasOutput }) => !hasOutput)
    this.#makeWay(request, beingRead)
  }

  async *#watchForStall(request: Request, stream: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    const load = this.loadOf(request)
    let stall: NodeJS.Timeout | undefined
    let lastOutputAt: number | undefined
    try {
      for await (const chunk of stream) {
        clearTimeout(stall)
        const now = performance.now()
        if (lastOutputAt !== undefined && this.#runningOn(request).length === 0) load.addSilence(now - lastOutputAt)
        if (isOutput(chunk)) lastOutputAt = now
        yield chunk
        if (lastOutputAt !== undefined) stall = setTimeout(() => this.#makeWayForReply(request), load.stallMs)
      }
    } finally {
      clearTimeout(stall)
    }
  }

  /** @param newTokens - what the request adds to the one before it. */
  async *watch(
    request: Request,
    newTokens: number,
    send: () => AsyncIterable<Chunk>,
    listener: MainListener,
  ): AsyncIterable<Chunk> {
    const load = this.loadOf(request)
    const beside = this.#runningOn(request)
    let patience: NodeJS.Timeout | undefined
    if (beside.length > 0 && load.concurrency === 'serial') {
      this.#makeWay(request, beside)
      await sleep(HANG_UP_MS)
    } else if (beside.length > 0) {
      patience = setTimeout(() => this.#makeWay(request, this.#runningOn(request)), load.patienceMs(newTokens))
    }

    const sentAt = performance.now()
    let hasOutput = false
    let hasOffered = false
    // A call can end its reply at once. A summary that comes later takes the slot with the cache, and the next request a
    // cold one. So the first summary on a route starts with the reply, though that may be the turn's last.
    const isUntried = load.concurrency === 'untried'
    const startsSummary = load.isFirstTry ? isOutput : isCall
    try {
      for await (const chunk of isUntried ? this.#watchForStall(request, send()) : send()) {
        if (!hasOutput && isOutput(chunk)) {
          hasOutput = true
          clearTimeout(patience)
          if (beside.length === 0) load.addLatency(performance.now() - sentAt, newTokens)
          const isAnsweredToo = beside.some((preparation) => preparation.isRunning && preparation.hasOutput)
          if (isAnsweredToo && load.concurrency === 'untried') load.concurrency = 'parallel'
        }
        if (!hasOffered && startsSummary(chunk)) {
          hasOffered = true
          listener.onMayPrepare()
        }
        if (chunk.type === 'finish' && chunk.reason.kind === 'error') {
          const inTheWay = [...beside, ...this.#runningOn(request)]
          this.#makeWay(request, inTheWay)
          if (inTheWay.length > 0 && !hasOutput) listener.onBlocked()
        }
        yield chunk
      }
    } finally {
      clearTimeout(patience)
    }
  }
}
