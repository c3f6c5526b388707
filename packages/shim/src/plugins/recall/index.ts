/**
 * Searches what compaction hid, for the model through the `recall_history` tool (tool.ts), and for the user through
 * `/compaction recall` (command.ts). The next step reads the user's searches from the log and gives the model their
 * lines, so they hold across a restart, which dsh's inbox does not.
 */
import type { Hooks, Shared } from '../../host/child.ts'
import { perSession } from '../../host/memory.ts'
import { hasReached, triggerOf } from '../../host/pressure.ts'
import { conversationOf, sessionWindow } from '../../host/services.ts'
import { guarded } from '../../host/stderr.ts'
import type { Agent, Host } from '../../host/types.ts'
import { notice } from '../../session/messages.ts'
import { tokensOf } from '../../session/size.ts'
import type { Message } from '../../session/types.ts'
import { excerptOf } from '../../text/escape.ts'
import { findsSinceStep, MAX_FINDS, recallRow, wordsToRecall } from './command.ts'
import { offerTool } from './tool.ts'

interface State {
  /** The log holds no search for the next step, and is looked at again only after a command. */
  isSettled: boolean
  givenInTurn: Message[]
}

export function recall(host: Host, shared: Shared): Hooks {
  const stateOf = perSession<State>(host, () => ({ isSettled: false, givenInTurn: [] }))
  offerTool(host, shared)

  /** Lines that a compaction took in the turn that asked for them are given once more, unless they bring on the next. */
  async function compactedMessages(agent: Agent): Promise<Message[]> {
    const state = stateOf(agent.session.id)
    if (state.givenInTurn.length === 0) return []
    const visible = new Set(agent.session.deriveMessages().map(({ id }) => id))
    const messages = state.givenInTurn.filter(({ id }) => !visible.has(id))
    if (messages.length === 0) return []
    state.givenInTurn = state.givenInTurn.filter(({ id }) => visible.has(id))
    const start = (await triggerOf(host, agent))?.start
    if (start !== undefined && hasReached(host, agent, start.tokens - tokensOf({ messages }))) return []
    return messages.map((message) => ({ ...message, id: `${message.id}-again` }))
  }

  return {
    async messagesForStep(agent) {
      const { session } = agent
      const state = stateOf(session.id)
      const again = await compactedMessages(agent)
      if (state.isSettled) return again
      const finds = findsSinceStep(await conversationOf(host, session), await sessionWindow(host, agent))
      const fresh = finds.slice(-MAX_FINDS).map(({ words, text }) => {
        return notice(`recall-${crypto.randomUUID()}`, text, `Recalled: ${excerptOf(words)}`, session.header?.version)
      })
      if (fresh.length > 0) state.givenInTurn = fresh
      else state.isSettled = true
      return [...again, ...fresh]
    },
    // After an overflow, dsh compacts and sends the request again within the step.
    async requestError({ agent }, next) {
      const action = await next()
      if (action?.kind !== 'retry') return action
      await guarded(async () => {
        for (const again of await compactedMessages(agent))
          agent.session.append('user/message', again, { surfaceOp: 'append' })
      })
      return action
    },
    event({ id }, { type }) {
      if (type === 'command/done') stateOf(id).isSettled = false
      if (type === 'turn/end') stateOf(id).givenInTurn = []
    },
    async subcommand(agent, input) {
      const words = wordsToRecall(input)
      if (words === undefined) return undefined
      if (words === '') return { kind: 'error', text: 'Say what to look for: /compaction recall WORDS.' }
      const text = recallRow(await conversationOf(host, agent.session), words, await sessionWindow(host, agent))
      return { kind: 'success', text }
    },
  }
}
