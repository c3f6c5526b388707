/** Calls the children's hooks: in their order, for the sessions that this mount serves, and where dsh has what they need. */
import type { Message } from '../session/types.ts'
import type { Dispatcher, Hooks, Shared } from './child.ts'
import { perSession } from './memory.ts'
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

/** Each listener goes first in line, so that dsh's engine and other plugins run inside the hooks. */
export function dispatch(host: Host, shared: Shared, children: readonly Child[]): Dispatcher {
  const offIn = perSession(host, () => new Map<Child, string>())
  const serves = (sessionId: string | undefined): boolean => shared.ownerOf(sessionId) === shared

  function hooksFor(sessionId: string | undefined): Hooks[] {
    if (!serves(sessionId)) return []
    const off = offIn(sessionId)
    return children.filter((child) => !off.has(child)).map(({ hooks }) => hooks)
  }

  /** Services come and go, so needs are checked before each step. The other hooks go by that answer. */
  function checkNeeds(agent: Agent): string[] {
    const off = offIn(agent.session.id)
    off.clear()
    for (const child of children) {
      const need = unmetNeed(host, agent, child.needs ?? [])
      if (need !== undefined) off.set(child, `${child.feature} is off, because this dsh lacks \`${need}\`.`)
    }
    for (const reason of off.values()) printOnce(`${reason} Summaries are still checked.`)
    return [...off.values()]
  }

  const aroundStep: Events['agent/pre-step'] = async (step, next) => {
    const { agent } = step
    if (serves(agent.session.id)) await guarded(() => checkNeeds(agent))
    const all = hooksFor(agent.session.id)
    for (const hooks of all) await guarded(() => hooks.beforeStep?.(step))
    const decided = await next()
    if (decided.messages === undefined) return decided
    const added: Message[] = []
    for (const hooks of all) added.push(...((await guarded(() => hooks.messagesForStep?.(agent))) ?? []))
    return added.length === 0 ? decided : { ...decided, messages: [...added, ...decided.messages] }
  }

  const aroundRequest: Events['llm/stream'] = (request, next) => {
    const all = hooksFor(request.sessionId)
    const summary = all.find((hooks) => hooks.summary)?.summary
    if (request.purpose === 'compaction' && summary !== undefined) return summary(request, next)
    if (!shared.mainRequests.isMain(request)) return next()
    return all.reduceRight((reply, hooks) => hooks.mainReply?.(request, reply) ?? reply, next())
  }

  const aroundError: Events['agent/request-error'] = (error, next) => {
    const around = ([hooks, ...inner]: readonly Hooks[]): Promise<Action> => {
      if (hooks === undefined) return next()
      return hooks.requestError?.(error, () => around(inner)) ?? around(inner)
    }
    return around(hooksFor(error.agent.session.id))
  }

  host.on('agent/pre-step', aroundStep, { prepend: true })
  host.on('llm/stream', aroundRequest, FIRST_FOR_ALL)
  host.on('agent/request-error', aroundError, { prepend: true })
  host.on('session/event', (session, event) => {
    for (const hooks of hooksFor(session.id)) void guarded(() => hooks.event?.(session, event))
  })
  return { hooksFor, checkNeeds }
}
