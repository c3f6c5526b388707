/** One summary that is written ahead, from its start until it is used or given up. It writes nothing to the session. */
import { addAbortListener } from 'node:events'
import { isDeepStrictEqual } from 'node:util'
import type { Agent, Engine } from '../../host/types.ts'
import { routeName } from '../../options/route.ts'
import { instructionOf } from '../../session/messages.ts'
import { isSystem } from '../../session/size.ts'
import type { Message, Request, Route } from '../../session/types.ts'
import type { Preparing, SummaryReport } from '../summary/job.ts'

function idsOf(messages: readonly Message[]): (string | undefined)[] {
  return messages.filter((message) => !isSystem(message)).map(({ id }) => id)
}

const startsWith = <Item>(list: readonly Item[], start: readonly Item[]): boolean =>
  start.every((item, index) => item === list[index])

export class Preparation implements Preparing {
  readonly route: Route
  /** Other requests to its provider wait until it has ended. */
  readonly isExclusive: boolean
  readonly done: Promise<void>
  isRunning = true
  #summary: SummaryReport | undefined
  readonly #ids: (string | undefined)[]
  readonly #requests: Request[] = []
  readonly #stop = new AbortController()

  /** @param main - the main request whose messages are summarized. */
  constructor(engine: Engine, agent: Agent, main: Request, isExclusive: boolean) {
    const { provider, model, system, tools, messages } = main
    this.route = { provider, model }
    this.isExclusive = isExclusive
    this.#ids = idsOf(messages)
    const write = (): unknown => engine.summarize?.({ system, tools, messages }, agent, this.signal)
    const end = (): void => {
      this.isRunning = false
    }
    // The engine starts only once the caller has listed this preparation, by which its request is known.
    this.done = Promise.resolve().then(write).then(end, end)
  }

  get signal(): AbortSignal {
    return this.#stop.signal
  }

  admits(request: Request): boolean {
    this.#requests.push(request)
    return this.#requests.length === 1 && startsWith(idsOf(request.messages), this.#ids)
  }

  onSummary(summary: SummaryReport): void {
    this.#summary = summary
  }

  /** A summary that is finished stays. */
  drop(): void {
    if (!this.isRunning) return
    this.isRunning = false
    this.#stop.abort()
  }

  /** Resolves early if `signal` aborts or `maxMs` have passed. */
  async untilDone(signal: AbortSignal | undefined, maxMs?: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<unknown>()
    const listener = signal && addAbortListener(signal, resolve)
    const timer = maxMs === undefined ? undefined : setTimeout(resolve, maxMs)
    await Promise.race([this.done, promise])
    listener?.[Symbol.dispose]()
    clearTimeout(timer)
  }

  /** An engine that summarizes in parts gives none that could stand for all the messages. */
  get summary(): SummaryReport | undefined {
    return this.#requests.length === 1 ? this.#summary : undefined
  }

  get lastMessageId(): string | undefined {
    return this.#ids.at(-1)
  }

  /** Whether it is, or may become, a summary of how the session begins, by the model that the session still uses. */
  fits({ session }: Agent): boolean {
    if (!this.isRunning && this.summary === undefined) return false
    const route = session.requestHeader()?.config
    if (route === undefined || routeName(route) !== routeName(this.route)) return false
    return startsWith(idsOf(session.deriveMessages()), this.#ids)
  }

  /** Whether `request` asks the same, of no message that this summary has not seen. */
  covers(request: Request): boolean {
    const [own] = this.#requests
    if (own === undefined || !isDeepStrictEqual(instructionOf(own)?.content, instructionOf(request)?.content))
      return false
    const asked = idsOf(request.messages.slice(0, -1))
    return asked.length > 0 && startsWith(this.#ids, asked)
  }
}
