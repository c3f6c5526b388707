/** Gets at a live session's log. */
import { Conversation } from '../session/conversation.ts'
import type { LogEvent } from '../session/types.ts'
import { serviceOf } from './services.ts'
import type { Host, Session } from './types.ts'

const conversations = new WeakMap<Session, Conversation>()

/** A log that cannot be had is an empty one: its readers then go by what the request holds. */
export async function eventsOf(host: Host, session: Session): Promise<readonly LogEvent[]> {
  const held = session.events ?? session.snapshotEvents?.()
  if (held !== undefined) return held
  const queried = await serviceOf(host, 'sessionQuery')
    ?.readSession(session.id)
    .catch(() => undefined)
  return queried?.events ?? []
}

/** A log only grows, so each event is read once. */
export async function conversationOf(host: Host, session: Session | undefined): Promise<Conversation> {
  if (session === undefined) return new Conversation([])
  const events = await eventsOf(host, session)
  const conversation = conversations.get(session) ?? new Conversation([])
  // One that throws half-way is not kept.
  conversations.delete(session)
  conversation.append(events.slice(conversation.eventCount))
  conversations.set(session, conversation)
  return conversation
}
