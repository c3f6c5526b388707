import { Conversation, type LogEvent } from '../../../../shim/src/internal.ts'

/** As if one checkpoint had replaced the whole session, which leaves the most to search. */
export class AllHidden extends Conversation {
  constructor(events: readonly LogEvent[]) {
    super(events)
    this.visible.length = 0
  }
}
