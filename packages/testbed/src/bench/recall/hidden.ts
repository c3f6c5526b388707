import { Conversation } from '../../../../shim/src/conversation/conversation.ts'
import type { LogEvent } from '../../../../shim/src/conversation/types.ts'

/** As if one checkpoint had replaced the whole session, which leaves the most to search. */
export class AllHidden extends Conversation {
  constructor(events: readonly LogEvent[]) {
    super(events)
    this.visible.length = 0
  }
}
