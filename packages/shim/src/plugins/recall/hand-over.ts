/**
 * Gives the model what the user has recalled, before its next step. That step reads the commands from the log, so they
 * hold across a restart, which dsh's inbox does not. If a compaction takes the lines in that turn, they are given once
 * more.
 */
import { hasReached, triggerOf } from '../../host/pressure.ts'
import type { Shared } from '../../host/shared.ts'
import { guarded } from '../../host/stderr.ts'
import type { Agent, Host, Session } from '../../host/types.ts'
import { notice } from '../../session/messages.ts'
import { tokensOf } from '../../session/size.ts'
import type { Message } from '../../session/types.ts'
import { excerptOf } from '../../text/escape.ts'
import type { Search } from './answer.ts'
import { findsSinceStep, MAX_FINDS } from './command.ts'

const newId = (): string => `dsh-tool-choice-recall-${crypto.randomUUID()}`

export function handOver(host: Host, { serves }: Shared, search: Search): void {
  /** Sessions without a find, which are looked at again only after a command. */
  const settled = new WeakSet<Session>()
  const givenInTurn = new WeakMap<Session, Message[]>()

  async function newMessages(agent: Agent): Promise<Message[]> {
    const { session } = agent
    if (settled.has(session)) return []
    const finds = (await findsSinceStep(host, agent, search)).slice(-MAX_FINDS)
    if (finds.length === 0) settled.add(session)
    return finds.map(({ words, text }) =>
      notice(newId(), text, `Recalled: ${excerptOf(words)}`, session.header?.version ?? 0),
    )
  }

  /** Not where they would bring on the next compaction. */
  async function compactedMessages(agent: Agent): Promise<Message[]> {
    const given = givenInTurn.get(agent.session) ?? []
    if (given.length === 0) return []
    const visible = new Set(agent.session.deriveMessages().map(({ id }) => id))
    const messages = given.filter(({ id }) => !visible.has(id))
    if (messages.length === 0) return []
    givenInTurn.set(
      agent.session,
      given.filter(({ id }) => visible.has(id)),
    )
    const start = (await triggerOf(host, agent))?.start
    if (start !== undefined && hasReached(host, agent, start.tokens - tokensOf({ messages }))) return []
    return messages.map((message) => ({ ...message, id: newId() }))
  }

  async function messagesForStep(agent: Agent): Promise<Message[]> {
    const again = await compactedMessages(agent)
    const fresh = await newMessages(agent)
    if (fresh.length > 0) givenInTurn.set(agent.session, fresh)
    return [...again, ...fresh]
  }

  /** dsh compacts and sends the request again within the step. */
  async function appendAfterOverflow(agent: Agent): Promise<void> {
    for (const message of await compactedMessages(agent)) {
      agent.session.append('user/message', message, { surfaceOp: 'append' })
    }
  }

  host.on('session/event', (session, { type }) => {
    if (type === 'command/done') settled.delete(session)
    if (type === 'turn/end') givenInTurn.delete(session)
  })
  host.on(
    'agent/pre-step',
    async ({ agent }, next) => {
      const step = await next()
      if (step.messages === undefined || !serves(agent.session.id)) return step
      const messages = (await guarded(() => messagesForStep(agent))) ?? []
      return messages.length === 0 ? step : { ...step, messages: [...messages, ...step.messages] }
    },
    { prepend: true },
  )
  host.on(
    'agent/request-error',
    async ({ agent }, next) => {
      const action = await next()
      if (action?.kind === 'retry') await guarded(() => appendAfterOverflow(agent))
      return action
    },
    { prepend: true },
  )
}
