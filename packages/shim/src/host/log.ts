/** Gets at a live session's log. */
import { Conversation } from '../session/conversation.ts'
import type { LogEvent } from '../session/types.ts'
import type { Host, Session } from './types.ts'

/** A log that cannot be had is an empty one: its readers then go by what the request holds. */
export async function eventsOf(host: Host, session: Session | undefined): Promise<readonly LogEvent[]> {
  const held = session?.events ?? session?.snapshotEvents?.()
  const queried = held || !session ? undefined : host.get('sessionQuery')?.readSession(session.id)
  return held ?? (await queried?.catch(() => undefined))?.events ?? []
}

export async function conversationOf(host: Host, session: Session | undefined): Promise<Conversation> {
  return new Conversation(await eventsOf(host, session))
}
