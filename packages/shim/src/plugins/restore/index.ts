/**
 * Gives the model back what compaction lost: unasked after a junk checkpoint, and else after `/compaction restore`.
 * Both are read from the log before a step, so they hold across a restart, which dsh's inbox does not.
 */
import { cutNotice, isPartial, mendedNotice } from './notices.ts'
import { type Losses, lossesOf } from './losses.ts'
import { checkpointKind } from '../../checkpoint/verdict.ts'
import type { Conversation } from '../../session/conversation.ts'
import { isCheckpoint, notice } from '../../session/messages.ts'
import type { Message } from '../../session/types.ts'
import { RECALL_TOOL } from '../../session/passages.ts'
import { COMMAND, showRow } from '../../host/chat.ts'
import { type Agent, hasTool, type Session } from '../../host/types.ts'
import { conversationOf } from '../../host/log.ts'
import { guarded, type Mount, print } from '../../host/mount.ts'
import { ASSUMED_WINDOW_TOKENS } from '../summary/prepare.ts'
import { pathsOf } from '../../host/record.ts'
import { triggerOf } from '../small-window/index.ts'

export async function lossesIn({ host }: Mount, agent: Agent, conversation: Conversation): Promise<Losses | undefined> {
  const windowTokens = (await triggerOf(host, agent))?.windowTokens ?? ASSUMED_WINDOW_TOKENS
  const hidden = conversation.historyOf(agent.session.deriveMessages().filter(isCheckpoint))
  const recall = hasTool(host, agent, RECALL_TOOL)
  return lossesOf(hidden, conversation.visible, { windowTokens, recall, pathOf: pathsOf(host) })
}

/** How many times the user has asked for a restore since the last step. */
export function restoresAsked(conversation: Conversation): number {
  return conversation.commandsSinceStep(COMMAND.name).filter((input) => input.trim().toLowerCase() === 'restore').length
}

export function hasJunk({ visible }: Conversation): boolean {
  const newest = visible.findLast(({ kind }) => kind === 'checkpoint')
  return newest !== undefined && checkpointKind(newest) === 'junk'
}

async function restoreMessage(mount: Mount, agent: Agent): Promise<Message | undefined> {
  const { session } = agent
  const conversation = await conversationOf(mount.host, session)
  const { restore } = (await lossesIn(mount, agent, conversation)) ?? {}
  if (restore === undefined) return undefined
  if (restoresAsked(conversation) === 0) {
    print(mendedNotice(restore).join(' '))
    showRow(mount, session.id, 'mended', mendedNotice(restore), 'success')
  }
  const id = `dsh-tool-choice-restore-${crypto.randomUUID()}`
  return notice(id, restore.text, `Restored ${restore.what}`, session.header?.version ?? 0)
}

async function reportCuts(mount: Mount, agent: Agent | undefined): Promise<void> {
  if (!agent || !mount.settings.record || mount.sessions.of(agent.session.id).rows.hasShown('cut')) return
  const { seen } = (await lossesIn(mount, agent, await conversationOf(mount.host, agent.session))) ?? {}
  if (seen === undefined || !isPartial(seen)) return
  if (!mount.settings.quiet) print(cutNotice(seen).join(' '))
  showRow(mount, agent.session.id, 'cut', cutNotice(seen), 'success')
}

/** @param serves - whether `mount` is the one that serves a session. */
export function registerRestore(mount: Mount, serves: (sessionId: string) => boolean): void {
  const { host } = mount
  /** Reading the log takes time, so it is read again only after a compaction or a command. */
  const checked = new WeakSet<Session>()
  const isDue = async ({ session }: Agent): Promise<boolean> => {
    if (checked.has(session)) return false
    checked.add(session)
    const conversation = await conversationOf(host, session)
    return restoresAsked(conversation) > 0 || hasJunk(conversation)
  }

  host.on('session/event', (session, { type, data }) => {
    // A turn may end before its first message is logged.
    const brokeOff = type === 'turn/end' && data?.reason?.kind !== 'completed'
    if (type === 'compaction/end' || type === 'command/done' || brokeOff) checked.delete(session)
    if (type !== 'compaction/end' || data?.error !== undefined || !serves(session.id)) return
    void guarded(() => reportCuts(mount, host.get('agents')?.get(session.id)))
  })
  host.on(
    'agent/pre-step',
    async ({ agent }, next) => {
      if (!serves(agent.session.id)) return next()
      // dsh may compact inside `next`, and then the junk is no longer the newest checkpoint.
      const wasDue = await guarded(() => isDue(agent))
      const step = await next()
      const message = await guarded(async () => (wasDue || (await isDue(agent))) && restoreMessage(mount, agent))
      return message && step.messages ? { ...step, messages: [message, ...step.messages] } : step
    },
    { prepend: true },
  )
}
