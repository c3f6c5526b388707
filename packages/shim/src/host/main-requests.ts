/** A view of each session's last main request, which is what the provider has cached. */
import { routeName } from '../options/route.ts'
import { believedTokensOf, tokensOf } from '../session/size.ts'
import { testRequest, withShortResults } from '../session/test-request.ts'
import type { Chunk, Request, Route, Usage } from '../session/types.ts'
import { BoundedMap } from './bounded-map.ts'
import { windowOf } from './services.ts'
import type { Host } from './types.ts'

/** A test request this much over the last answered one may itself be refused for its size. */
const TESTABLE_GROWTH = 1.25

export interface Answered {
  request: Request
  usage: Usage | undefined
}

interface State {
  answered?: Answered
  /** The running step's request, if that failed. */
  failed?: Request
  /** Whether the running step's test request was answered. */
  wasTestAnswered?: boolean
}

export function isOutput({ type }: Chunk): boolean {
  return type !== 'usage' && type !== 'block-start' && type !== 'finish'
}

/** Whether a request gets any of a reply. It is dropped at its first token, and nothing of it is logged. */
async function isAnswered(host: Host, request: Request): Promise<boolean> {
  const stop = new AbortController()
  const signal = request.signal === undefined ? stop.signal : AbortSignal.any([request.signal, stop.signal])
  for await (const chunk of host.llm.stream({ ...request, signal })) {
    if (chunk.type === 'finish') return chunk.reason.failure === undefined
    if (!isOutput(chunk)) continue
    stop.abort()
    return true
  }
  return false
}

export class MainRequests {
  readonly #host: Host
  readonly #states = new BoundedMap<string | undefined, State>()
  /** The signals of the steps that are about to send their request. */
  readonly #announced = new WeakSet<AbortSignal>()
  readonly #mains = new WeakSet<Request>()

  constructor(host: Host) {
    this.#host = host
  }

  /**
   * Whether the agent loop sent a request. A plugin's own may look just like one, and dsh's mark is in a package that a
   * plugin cannot import. But the loop announces each of its requests, with the signal that it will carry.
   */
  isMain(request: Request): boolean {
    const { purpose, signal } = request
    if (purpose === undefined && signal !== undefined && this.#announced.delete(signal)) this.#mains.add(request)
    return this.#mains.has(request)
  }

  /** Call it after the children have loaded, so that it sees each reply as dsh gets it. */
  listen(serves: (sessionId: string | undefined) => boolean): void {
    this.#host.on('agent/request', ({ signal }, next) => next().finally(() => this.#announced.add(signal)), {
      global: true,
      prepend: true,
    })
    this.#host.on(
      'llm/stream',
      (request, next) => (this.isMain(request) && serves(request.sessionId) ? this.#watch(request, next()) : next()),
      { global: true, prepend: true },
    )
    this.#host.on('session/event', ({ id }, { type }) => {
      const state = this.#states.get(id)
      if (type !== 'step/end' || state === undefined) return
      delete state.failed
      delete state.wasTestAnswered
    })
    this.#host.on('session/disposed', ({ id }) => void this.#states.delete(id))
  }

  /** Undefined unless the session's last answered request went to this route. */
  lastAnswered(sessionId: string | undefined, route: Route): Readonly<Answered> | undefined {
    const answered = this.#states.get(sessionId)?.answered
    if (answered === undefined) return undefined
    return routeName(answered.request) === routeName(route) ? answered : undefined
  }

  /** The provider's count over our estimate, and at least 1. */
  density(sessionId: string | undefined, route: Route): number {
    const last = this.lastAnswered(sessionId, route)
    return last === undefined ? 1 : believedTokensOf(last.request, last.usage) / tokensOf(last.request)
  }

  wasTestRefused(sessionId: string): boolean {
    return this.#states.get(sessionId)?.wasTestAnswered === false
  }

  /**
   * Whether the route answers what a compaction would leave of the request that has just failed. That is tried once a
   * step, since it can cost a server its cache.
   * @returns undefined where there is no such request.
   */
  async sendTest(sessionId: string | undefined, overflow: 'known' | 'in-doubt'): Promise<boolean | undefined> {
    const state = this.#states.get(sessionId)
    const failed = state?.failed
    if (state === undefined || failed === undefined) return undefined
    if (state.wasTestAnswered !== undefined) return state.wasTestAnswered
    const last = this.lastAnswered(sessionId, failed)
    const maxTokens = last ? TESTABLE_GROWTH * tokensOf(last.request) : await windowOf(this.#host, failed)
    const request = testRequest(overflow === 'known' ? withShortResults(failed) : failed, maxTokens ?? Infinity)
    if (request === undefined) return undefined
    state.wasTestAnswered = await isAnswered(this.#host, request)
    return state.wasTestAnswered
  }

  async *#watch(request: Request, stream: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    const state = this.#states.get(request.sessionId) ?? {}
    this.#states.set(request.sessionId, state)
    let usage: Usage | undefined
    for await (const chunk of stream) {
      if (chunk.type === 'usage') usage = chunk.usage
      if (chunk.type === 'finish') {
        if (chunk.reason.failure === undefined) state.answered = { request, usage }
        else state.failed = request
      }
      yield chunk
    }
  }
}
