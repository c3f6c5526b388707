/**
 * Gives the model back what compaction lost: unasked after a junk checkpoint, and else after `/compaction restore`.
 * Both are read from the log before a step, so they hold across a restart, which dsh's inbox does not. It also says
 * when the record had to cut the user's messages.
 */
import { junkAmong } from '../../checkpoint/verdict.ts'
import { COMMAND, printNotice } from '../../host/chat.ts'
import type { Hooks, Shared } from '../../host/child.ts'
import { perSession } from '../../host/memory.ts'
import { agentOf, conversationOf, hasTool, locationsOf, sessionWindow } from '../../host/services.ts'
import type { Agent, Host, Session } from '../../host/types.ts'
import type { Conversation } from '../../session/conversation.ts'
import { isCheckpoint, notice } from '../../session/messages.ts'
import { RECALL_TOOL } from '../../session/passages.ts'
import type { Message } from '../../session/types.ts'
import { type Losses, lossesOf } from './losses.ts'
import { cutNotice, isPartial, lossStatus, mendedNotice, restoreAnswer } from './notices.ts'

const asksForRestore = (input: string): boolean => input.trim().toLowerCase() === 'restore'

function restoresAsked(conversation: Conversation): number {
  return conversation.commandsSinceStep(COMMAND.name).filter(({ input }) => asksForRestore(input)).length
}

function isRestoreDue(conversation: Conversation): boolean {
  return restoresAsked(conversation) > 0 || junkAmong(conversation.history).some(({ mendedBy }) => !mendedBy)
}

async function lossesIn(host: Host, agent: Agent): Promise<Losses | undefined> {
  const windowTokens = await sessionWindow(host, agent)
  const conversation = await conversationOf(host, agent.session)
  const hidden = conversation.historyOf(agent.session.deriveMessages().filter(isCheckpoint))
  const recall = hasTool(agent.session, RECALL_TOOL)
  return lossesOf(hidden, conversation.visible, {
    windowTokens,
    recall,
    ...locationsOf(host, agent),
  })
}

interface State {
  /** Only a compaction or a command can make a restore due, so the log is not looked at before every step. */
  wasChecked?: boolean
  isDue?: boolean
  wasToldOfCut?: boolean
}

export function restore(host: Host, { settings, chat }: Shared): Hooks {
  const stateOf = perSession<State>(host, () => ({}))

  async function check({ session }: Agent): Promise<void> {
    const state = stateOf(session.id)
    if (state.wasChecked) return
    state.wasChecked = true
    state.isDue ||= isRestoreDue(await conversationOf(host, session))
  }

  async function messagesForStep(agent: Agent): Promise<Message[]> {
    const { session } = agent
    const state = stateOf(session.id)
    await check(agent)
    if (!state.isDue) return []
    state.isDue = false
    const due = (await lossesIn(host, agent))?.restore
    if (due === undefined) return []
    if (restoresAsked(await conversationOf(host, session)) === 0) chat.notify(session.id, mendedNotice(due))
    return [notice(`restore-${crypto.randomUUID()}`, due.text, `Restored ${due.what}`, session.header?.version)]
  }

  async function reportCuts({ id }: Session): Promise<void> {
    const agent = agentOf(host, id)
    const state = stateOf(id)
    if (agent === undefined || !settings.record || state.wasToldOfCut) return
    const seen = (await lossesIn(host, agent))?.seen
    if (seen === undefined || !isPartial(seen) || state.wasToldOfCut) return
    state.wasToldOfCut = true
    if (!settings.quiet) printNotice(cutNotice(seen))
    chat.showRow(id, cutNotice(seen))
  }

  return {
    // dsh may compact next, and then the junk is no longer the newest checkpoint.
    beforeStep: ({ agent }) => check(agent),
    messagesForStep,
    async event(session, { type, data }) {
      // A turn may end before its first message is logged.
      const brokeOff = type === 'turn/end' && data?.reason?.kind !== 'completed'
      if (type === 'compaction/end' || type === 'command/done' || brokeOff) stateOf(session.id).wasChecked = false
      if (type === 'compaction/end' && data?.error === undefined) await reportCuts(session)
    },
    // dsh has logged this command, and that is what the next step acts on.
    async subcommand(agent, input) {
      if (!asksForRestore(input)) return undefined
      const isRepeat = restoresAsked(await conversationOf(host, agent.session)) > 1
      return { kind: 'success', text: restoreAnswer(await lossesIn(host, agent), isRepeat) }
    },
    async status(agent) {
      const isOnItsWay = isRestoreDue(await conversationOf(host, agent.session))
      return lossStatus(await lossesIn(host, agent), isOnItsWay, settings.record)
    },
  }
}
