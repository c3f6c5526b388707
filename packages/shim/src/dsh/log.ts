/** Gets at a live session's log. */
import { Conversation } from '../conversation/conversation.ts'
import type { Host, Session } from './host.ts'

/** A log that cannot be had is an empty one: its readers then go by what the request holds. */
export async function conversationOf(host: Host, session: Session | undefined): Promise<Conversation> {
  const held = session?.events ?? session?.snapshotEvents?.()
  const queried = held || !session ? undefined : host.get('sessionQuery')?.readSession(session.id)
  return new Conversation(held ?? (await queried?.catch(() => undefined))?.events ?? [])
}
