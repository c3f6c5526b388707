/**
 * Gives the model back what compaction lost: unasked after a junk checkpoint, and else after `/compaction restore`.
 * Both are read from the log before a step, so they hold across a restart, which dsh's inbox does not. It also says
 * when the record had to cut the user's messages.
 *
 * Hooks: `agent/pre-step`, `session/event`.
 */
import { junkAmong } from '../../checkpoint/verdict.ts'
import { COMMAND, printNotice } from '../../host/chat.ts'
import { conversationOf } from '../../host/log.ts'
import { agentOf, hasTool, locationsOf, sessionWindow } from '../../host/services.ts'
import type { Shared } from '../../host/shared.ts'
import { guarded } from '../../host/stderr.ts'
import type { Child } from '../../host/supervisor.ts'
import type { Agent, CommandResult, Host, Session, StatusPart } from '../../host/types.ts'
import type { Conversation } from '../../session/conversation.ts'
import { isCheckpoint, notice } from '../../session/messages.ts'
import { RECALL_TOOL } from '../../session/passages.ts'
import type { Message } from '../../session/types.ts'
import { type Losses, lossesOf } from './losses.ts'
import { cutNotice, isPartial, lossStatus, mendedNotice, restoreAnswer } from './notices.ts'

export const name = 'restore'
export const optional: Child['optional'] = { feature: 'Restoring lost history', needs: ['sessions', 'log'] }

const asksForRestore = (input: string): boolean => input.trim().toLowerCase() === 'restore'

/** How many times the user has asked for a restore since the last step. */
function restoresAsked(conversation: Conversation): number {
  return conversation.commandsSinceStep(COMMAND.name).filter(asksForRestore).length
}

function isRestoreDue(conversation: Conversation): boolean {
  return restoresAsked(conversation) > 0 || junkAmong(conversation.entries).some(({ mendedBy }) => !mendedBy)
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

export function apply(host: Host, { settings, serves, chat }: Shared): void {
  /** Only a compaction or a command can make a restore due, so the log is not looked at before every step. */
  const checked = new WeakSet<Session>()
  const toldOfCut = new WeakSet<Session>()

  async function isDue({ session }: Agent): Promise<boolean> {
    if (checked.has(session)) return false
    checked.add(session)
    return isRestoreDue(await conversationOf(host, session))
  }

  async function restoreMessage(agent: Agent): Promise<Message | undefined> {
    const { session } = agent
    const restore = (await lossesIn(host, agent))?.restore
    if (restore === undefined) return undefined
    if (restoresAsked(await conversationOf(host, session)) === 0) chat.notify(session.id, mendedNotice(restore))
    const id = `dsh-tool-choice-restore-${crypto.randomUUID()}`
    return notice(id, restore.text, `Restored ${restore.what}`, session.header?.version ?? 0)
  }

  async function reportCuts(session: Session): Promise<void> {
    const agent = agentOf(host, session.id)
    if (agent === undefined || !settings.record || toldOfCut.has(session)) return
    const seen = (await lossesIn(host, agent))?.seen
    if (seen === undefined || !isPartial(seen) || toldOfCut.has(session)) return
    toldOfCut.add(session)
    if (!settings.quiet) printNotice(cutNotice(seen))
    chat.showRow(session.id, cutNotice(seen))
  }

  /** dsh has logged this command, and that is what the next step acts on. */
  async function answer(agent: Agent): Promise<CommandResult> {
    const isRepeat = restoresAsked(await conversationOf(host, agent.session)) > 1
    return { kind: 'success', text: restoreAnswer(await lossesIn(host, agent), isRepeat) }
  }

  async function status(agent: Agent): Promise<StatusPart> {
    const isOnItsWay = isRestoreDue(await conversationOf(host, agent.session))
    return lossStatus(await lossesIn(host, agent), isOnItsWay, settings.record)
  }

  host.on('session/event', (session, { type, data }) => {
    // A turn may end before its first message is logged.
    const brokeOff = type === 'turn/end' && data?.reason?.kind !== 'completed'
    if (type === 'compaction/end' || type === 'command/done' || brokeOff) checked.delete(session)
    if (type === 'compaction/end' && data?.error === undefined && serves(session.id))
      void guarded(() => reportCuts(session))
  })
  host.on(
    'agent/pre-step',
    async ({ agent }, next) => {
      if (!serves(agent.session.id)) return next()
      // dsh may compact inside `next`, and then the junk is no longer the newest checkpoint.
      const wasDue = await guarded(() => isDue(agent))
      const step = await next()
      if (step.messages === undefined || !(wasDue || (await guarded(() => isDue(agent))))) return step
      const message = await guarded(() => restoreMessage(agent))
      return message === undefined ? step : { ...step, messages: [message, ...step.messages] }
    },
    { prepend: true },
  )
  host.on(
    'dsh-tool-choice/subcommand',
    (agent, input, answers) => {
      if (asksForRestore(input) && serves(agent.session.id)) answers.push(answer(agent))
    },
    { global: true },
  )
  host.on(
    'dsh-tool-choice/status',
    (agent, parts) => {
      if (serves(agent.session.id)) parts.push(status(agent))
    },
    { global: true, prepend: true },
  )
}
