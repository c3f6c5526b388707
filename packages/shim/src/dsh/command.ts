/** `/compaction` and `/compaction restore`. */
import { overview } from '../chat/overview.ts'
import { type Restoration, restoration } from '../chat/restore.ts'
import type { Conversation } from '../conversation/conversation.ts'
import { entriesOf, isCheckpoint, notice } from '../conversation/messages.ts'
import { COMMAND } from './chat.ts'
import { type Agent, automaticEngine, type CommandResult, type Host, serviceFor } from './host.ts'
import { conversationOf } from './log.ts'
import type { Mount } from './mount.ts'
import { ASSUMED_WINDOW_TOKENS } from './prepare.ts'
import { triggerOf } from './trigger.ts'

/** What a restore would give back now. Its id is that of the checkpoint which it mends, so it is given once. */
function missingFrom(
  agent: Agent,
  conversation: Conversation,
  windowTokens = ASSUMED_WINDOW_TOKENS,
): (Restoration & { id: string }) | undefined {
  const visible = [...agent.session.deriveMessages(), ...(agent.inbox?.nextStep ?? [])]
  const id = `dsh-tool-choice-restore-${visible.findLast(isCheckpoint)?.id}`
  if (visible.some((message) => message.id === id)) return undefined
  const missing = restoration(
    conversation.historyOf(visible.filter(isCheckpoint)),
    visible.flatMap(entriesOf),
    windowTokens,
  )
  return missing && { ...missing, id }
}

async function run(mount: Mount, agent: Agent, input: string): Promise<CommandResult> {
  const { host, settings, problems, sessions } = mount
  const state = sessions.of(agent.session.id)
  const { notice: line } = state
  state.notice = undefined
  if (line !== undefined) return { kind: 'error', text: line }
  if (input !== '' && input !== 'restore') return { kind: 'error', text: 'Type /compaction, or /compaction restore.' }

  const [conversation, trigger] = await Promise.all([conversationOf(host, agent.session), triggerOf(host, agent)])
  const missing = missingFrom(agent, conversation, trigger?.windowTokens)
  if (input === 'restore') {
    if (!missing) return { kind: 'success', text: 'Nothing to restore: the model has all that can be given back.' }
    agent.inject(notice(missing.id, missing.text, `Restored ${missing.what}`, agent.session.header?.version ?? 0))
    return { kind: 'success', text: `Restored ${missing.what}. Send a message to go on.` }
  }
  const text = overview({
    settings,
    problems,
    automatic: automaticEngine(host, agent) !== undefined,
    trigger,
    usedTokens: serviceFor(host, agent, 'tokenMeter')?.measure(agent.session).totalTokens,
    compactions: conversation.compactions.filter(({ end }) => end),
    unlogged: state.unlogged,
    missing: missing?.what,
  })
  return { kind: 'success', text }
}

/**
 * A name can be registered once, so of several mounts the first has it and the next takes over when that unloads.
 * @param ownerOf - the mount that serves a session.
 */
export function registerCommand(host: Host, ownerOf: (sessionId: string) => Mount | undefined): void {
  host.inject(['commands'], (scope) => {
    let registered = false
    const register = (): void => {
      if (registered) return
      registered = true
      try {
        scope.get('commands')?.register({
          ...COMMAND,
          async handler({ agent, rawInput }) {
            const owner = ownerOf(agent.session.id)
            if (owner !== undefined) return run(owner, agent, rawInput.trim().toLowerCase())
            return {
              kind: 'error',
              text: "Not protected: the shim is not in this session's preset. Add it to the profile.",
            }
          },
        })
      } catch {
        registered = false
      }
    }
    scope.on('commands/change', register, { global: true })
    register()
  })
}
