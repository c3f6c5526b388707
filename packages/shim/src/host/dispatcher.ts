/** Calls the children's hooks: in their order, for the sessions that this mount serves, and where dsh has what they need. */
import type { Request } from '../session/types.ts'
import type { Hooks, StatusPart } from './child.ts'
import { BoundedMap } from './memory.ts'
import { type Need, unmetNeed } from './needs.ts'
import { FIRST_FOR_ALL } from './services.ts'
import { guarded, printOnce } from './stderr.ts'
import type { Action, Agent, Events, Host } from './types.ts'

export interface Child {
  hooks: Hooks
  /** What users go without when it is off, and what it needs of dsh. A child without these is never off. */
  feature?: string
  needs?: readonly Need[]
}

export class Dispatcher {
  readonly #host: Host
  readonly #serves: (sessionId: string | undefined) => boolean
  #children: readonly Child[] = []
  /** By session, the children that were found off at its last step. */
  readonly #off = new BoundedMap<string | undefined, Set<Child>>()

  constructor(host: Host, serves: (sessionId: string | undefined) => boolean) {
    this.#host = host
    this.#serves = serves
  }

  hooksFor(sessionId: string | undefined): Hooks[] {
    if (!this.#serves(sessionId)) return []
    const off = this.#off.get(sessionId)
    return this.#children.filter((child) => !off?.has(child)).map(({ hooks }) => hooks)
  }

  async status(agent: Agent): Promise<StatusPart[]> {
    const lines = (await guarded(() => this.#checkNeeds(agent))) ?? []
    const parts = await Promise.all(
      this.hooksFor(agent.session.id).map((hooks) => guarded(() => hooks.status?.(agent))),
    )
    return [...parts.filter((part) => part !== undefined), { lines }]
  }

  /** Each listener goes first in line, so that dsh's engine and other plugins run inside the hooks. */
  listen(children: readonly Child[], isMain: (request: Request) => boolean): void {
    this.#children = children
    const host = this.#host
    host.on('agent/pre-step', this.#aroundStep, { prepend: true })
    host.on('agent/request-error', this.#aroundError, { prepend: true })
    host.on('session/event', (session, event) => {
      for (const hooks of this.hooksFor(session.id)) void guarded(() => hooks.event?.(session, event))
    })
    const aroundRequest: Events['llm/stream'] = (request, next) => {
      const all = this.hooksFor(request.sessionId)
      if (request.purpose === 'compaction')
        return all.find((hooks) => hooks.summary)?.summary?.(request, next) ?? next()
      if (!isMain(request)) return next()
      return all.reduceRight((reply, hooks) => hooks.mainReply?.(request, reply) ?? reply, next())
    }
    host.on('llm/stream', aroundRequest, FIRST_FOR_ALL)
  }

  readonly #aroundStep: Events['agent/pre-step'] = async (step, next) => {
    const { agent } = step
    if (this.#serves(agent.session.id)) await guarded(() => this.#checkNeeds(agent))
    const all = this.hooksFor(agent.session.id)
    for (const hooks of all) await guarded(() => hooks.beforeStep?.(step))
    const decided = await next()
    if (decided.messages === undefined) return decided
    const added = []
    for (const hooks of all) added.push(...((await guarded(() => hooks.messagesForStep?.(agent))) ?? []))
    return added.length === 0 ? decided : { ...decided, messages: [...added, ...decided.messages] }
  }

  readonly #aroundError: Events['agent/request-error'] = (error, next) => {
    const around = ([hooks, ...inner]: readonly Hooks[]): Promise<Action> => {
      if (hooks === undefined) return next()
      return hooks.requestError?.(error, () => around(inner)) ?? around(inner)
    }
    return around(this.hooksFor(error.agent.session.id))
  }

  /** Services come and go, so this runs before each step. @returns why each child that is off is so. */
  #checkNeeds(agent: Agent): string[] {
    const reasons = new Map<Child, string>()
    for (const child of this.#children) {
      const need = unmetNeed(this.#host, agent, child.needs ?? [])
      if (need !== undefined) reasons.set(child, `${child.feature} is off, because this dsh lacks \`${need}\`.`)
    }
    this.#off.set(agent.session.id, new Set(reasons.keys()))
    for (const reason of reasons.values()) printOnce(`${reason} Summaries are still checked.`)
    return [...reasons.values()]
  }
}
