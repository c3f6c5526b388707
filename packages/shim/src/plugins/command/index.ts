/** `/compaction`, `/compaction restore` and `/compaction recall WORDS`. */
import { restoreAnswer } from '../restore/notices.ts'
import { overview } from './overview.ts'
import { COMMAND } from '../../host/chat.ts'
import { type Agent, automaticEngine, type CommandResult, type Host, serviceFor } from '../../host/types.ts'
import { conversationOf } from '../../host/log.ts'
import type { Mount } from '../../host/mount.ts'
import { recallCommand, wordsToRecall } from '../recall/command.ts'
import { hasJunk, lossesIn, restoresAsked } from '../restore/index.ts'
import { triggerOf } from '../small-window/index.ts'

async function run(mount: Mount, agent: Agent, typed: string): Promise<CommandResult> {
  const { host, settings, problems, sessions } = mount
  const state = sessions.of(agent.session.id)
  const row = state.rows.take()
  if (row !== undefined) return row
  const [input, words] = [typed.toLowerCase(), wordsToRecall(typed)]
  if (words !== undefined) return recallCommand(host, agent, words)
  if (input !== '' && input !== 'restore') {
    return { kind: 'error', text: 'Type /compaction, /compaction restore or /compaction recall WORDS.' }
  }

  const [conversation, trigger] = await Promise.all([conversationOf(host, agent.session), triggerOf(host, agent)])
  const losses = await lossesIn(mount, agent, conversation)
  // dsh has logged this command, and that is what the next step acts on.
  const asked = restoresAsked(conversation)
  if (input === 'restore') return { kind: 'success', text: restoreAnswer(losses, asked > 1) }
  const text = overview({
    settings,
    problems,
    automatic: automaticEngine(host, agent) !== undefined,
    trigger,
    usedTokens: serviceFor(host, agent, 'tokenMeter')?.measure(agent.session).totalTokens,
    compactions: conversation.compactions,
    unlogged: state.compactions.unlogged,
    droppedTokens: state.compactions.droppedTokens,
    losses,
    crowded: state.rows.hasShown('crowded'),
    restoring: asked > 0 || hasJunk(conversation),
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
            if (owner !== undefined) return run(owner, agent, rawInput.trim())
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
