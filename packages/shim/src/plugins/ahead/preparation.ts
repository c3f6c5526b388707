/** One summary that is written ahead, from its start until it is handed over or given up. It writes nothing to the session. */
import { isDeepStrictEqual } from 'node:util'
import type { Agent, Engine } from '../../host/types.ts'
import { instructionOf } from '../../session/messages.ts'
import { isSystem } from '../../session/size.ts'
import type { Message, Request } from '../../session/types.ts'
import type { Report } from '../summary/loop.ts'
import { type Observer, observers, type SummaryReport } from '../summary/prepared.ts'

export function idsOf(messages: readonly Message[]): (string | undefined)[] {
  return messages.filter((message) => !isSystem(message)).map(({ id }) => id)
}

const startsWith = <Item>(list: readonly Item[], start: readonly Item[]): boolean =>
  start.every((item, index) => item === list[index])

export class Preparation implements Observer {
  /** The main request whose messages it was made from, or the first of them. */
  readonly main: Request
  /** Resolves when it has ended, in whatever way. */
  readonly done: Promise<void>
  /** Where its newest attempt went. */
  provider: string
  isRunning = true
  /** Its newest attempt has begun its reply. */
  hasOutput = false
  /** One for each request that the engine made. */
  readonly reports: Report[] = []
  readonly #ids: (string | undefined)[]
  readonly #requests: Request[] = []
  readonly #stop = new AbortController()

  constructor(engine: Engine, agent: Agent, main: Request) {
    this.main = main
    this.provider = main.provider
    this.#ids = idsOf(main.messages)
    const { signal } = this.#stop
    observers.set(signal, this)
    const { system, tools, messages } = main
    const write = async (): Promise<unknown> => engine.summarize?.({ system, tools, messages }, agent, signal)
    const end = (): void => {
      this.isRunning = false
    }
    this.done = write().then(end, end)
  }

  onRequest(request: Request): void {
    this.#requests.push(request)
  }

  onAttempt({ provider }: Request): void {
    this.provider = provider
    this.hasOutput = false
  }

  onOutput(): void {
    this.hasOutput = true
  }

  onReport(report: Report): void {
    this.reports.push(report)
  }

  /** A summary that is finished stays. */
  drop(): void {
    if (!this.isRunning) return
    this.isRunning = false
    this.#stop.abort()
  }

  get wasDropped(): boolean {
    return this.#stop.signal.aborted
  }

  /** The engine ended without one request that the guard could judge: it works otherwise than dsh's does today. */
  get wasUnusable(): boolean {
    return !this.isRunning && !this.wasDropped && this.#requests.length !== 1
  }

  /** An engine that summarizes in parts, or with text of its own, gives none that could stand for the messages. */
  get summary(): SummaryReport | undefined {
    const [request, another] = this.#requests
    const [report] = this.reports
    if (request === undefined || another !== undefined || report?.outcome !== 'summary') return undefined
    return startsWith(idsOf(request.messages), this.#ids) ? report : undefined
  }

  get lastMessageId(): string | undefined {
    return this.#ids.at(-1)
  }

  /** Whether it is, or may become, a summary of how `messages` begin. */
  fits(messages: readonly Message[]): boolean {
    return (this.isRunning || this.summary !== undefined) && startsWith(idsOf(messages), this.#ids)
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
