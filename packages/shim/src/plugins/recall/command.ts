/**
 * `/compaction recall WORDS` shows the user the matches, and the model gets them before its next step. That step reads
 * the command from the log, so it holds across a restart, which dsh's inbox does not.
 */
import { COMMAND } from '../../host/chat.ts'
import { conversationOf } from '../../host/log.ts'
import type { Shared } from '../../host/shared.ts'
import { guarded } from '../../host/stderr.ts'
import type { Agent, CommandResult, Host, Session } from '../../host/types.ts'
import { notice } from '../../session/messages.ts'
import type { Message } from '../../session/types.ts'
import { excerptOf } from '../../text/escape.ts'
import type { Search } from './answer.ts'

/** Their answers take a quarter of the window at most. */
const MAX_SEARCHES = 4

/** Undefined for another use of the command. */
const wordsToRecall = (input: string): string | undefined => /^\s*recall(?!\S)([^]*)/i.exec(input)?.[1]?.trim()

/** What the user has searched for since the last step, newest last. */
async function searchesIn(host: Host, session: Session): Promise<string[]> {
  const inputs = (await conversationOf(host, session)).commandsSinceStep(COMMAND.name)
  return [...new Set(inputs.flatMap((input) => wordsToRecall(input) || []).reverse())].reverse()
}

export function handleCommand(host: Host, { serves }: Shared, search: Search): void {
  /** Sessions without a search, which are looked at again only after a command. */
  const settled = new WeakSet<Session>()

  async function answer(agent: Agent, words: string): Promise<CommandResult> {
    if (words === '') return { kind: 'error', text: 'Say what to look for: /compaction recall WORDS.' }
    const { text, found } = await search(agent, words)
    if (!found) return { kind: 'success', text }
    const isCrowded = (await searchesIn(host, agent.session)).length > MAX_SEARCHES
    const limit = isCrowded ? ` It gets only your last ${MAX_SEARCHES} searches.` : ''
    return { kind: 'success', text: `The model gets these lines with your next message.${limit}\n\n${text}` }
  }

  async function messagesFor(agent: Agent): Promise<Message[]> {
    const { session } = agent
    if (settled.has(session) || !serves(session.id)) return []
    const searches = await searchesIn(host, session)
    if (searches.length === 0) settled.add(session)
    const messages: Message[] = []
    for (const words of searches.slice(-MAX_SEARCHES)) {
      const { text, found } = await search(agent, words)
      const id = `dsh-tool-choice-recall-${crypto.randomUUID()}`
      if (found) messages.push(notice(id, text, `Recalled: ${excerptOf(words)}`, session.header?.version ?? 0))
    }
    return messages
  }

  host.on('session/event', (session, { type }) => {
    if (type === 'command/done') settled.delete(session)
  })
  host.on(
    'agent/pre-step',
    async ({ agent }, next) => {
      const step = await next()
      const messages = (await guarded(() => messagesFor(agent))) ?? []
      if (messages.length === 0 || step.messages === undefined) return step
      return { ...step, messages: [...messages, ...step.messages] }
    },
    { prepend: true },
  )
  host.on(
    'dsh-tool-choice/subcommand',
    (agent, input, answers) => {
      const words = wordsToRecall(input)
      if (words !== undefined && serves(agent.session.id)) answers.push(answer(agent, words))
    },
    { global: true },
  )
}
