/** A view of each session's last main request, which is what the provider has cached. */
import { routeName } from '../options/route.ts'
import { believedTokensOf, tokensOf } from '../session/size.ts'
import type { Chunk, Request, Route, Usage } from '../session/types.ts'
import { perSession } from './memory.ts'
import { FIRST_FOR_ALL } from './services.ts'
import type { Host } from './types.ts'

export interface Answered {
  request: Request
  usage: Usage | undefined
}

interface State {
  answered?: Answered
  /** The running step's first request that failed. */
  failed?: Request
}

export function isOutput({ type }: Chunk): boolean {
  return type !== 'usage' && type !== 'block-start' && type !== 'finish'
}

export class MainRequests {
  readonly #stateOf: (sessionId: string | undefined) => State
  /** The signals of the steps that are about to send their request. */
  readonly #announced = new WeakSet<AbortSignal>()
  readonly #mains = new WeakSet<Request>()

  constructor(host: Host) {
    this.#stateOf = perSession<State>(host, () => ({}))
    host.on('agent/request', ({ signal }, next) => next().finally(() => this.#announced.add(signal)), FIRST_FOR_ALL)
    host.on('session/event', ({ id }, { type }) => {
      if (type === 'step/end') delete this.#stateOf(id).failed
    })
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

  /** Undefined unless the session's last answered request went to this route. */
  lastAnswered(sessionId: string | undefined, route: Route): Readonly<Answered> | undefined {
    const { answered } = this.#stateOf(sessionId)
    return answered !== undefined && routeName(answered.request) === routeName(route) ? answered : undefined
  }

  failedInStep(sessionId: string | undefined): Request | undefined {
    return this.#stateOf(sessionId).failed
  }

  /** The provider's count over our estimate, and at least 1. */
  density(sessionId: string | undefined, route: Route): number {
    const last = this.lastAnswered(sessionId, route)
    return last === undefined ? 1 : believedTokensOf(last.request, last.usage) / tokensOf(last.request)
  }

  async *watch(request: Request, reply: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    const state = this.#stateOf(request.sessionId)
    let usage: Usage | undefined
    for await (const chunk of reply) {
      if (chunk.type === 'usage') usage = chunk.usage
      if (chunk.type === 'finish' && chunk.reason.failure === undefined) state.answered = { request, usage }
      else if (chunk.type === 'finish') state.failed ??= request
      yield chunk
    }
  }
}
