/** `/compaction recall WORDS` shows the user the matches. hand-over.ts gives them to the model. */
import { COMMAND } from '../../host/chat.ts'
import { conversationOf } from '../../host/log.ts'
import type { Shared } from '../../host/shared.ts'
import type { Agent, CommandResult, Host } from '../../host/types.ts'
import type { Search } from './answer.ts'
import { recallRow } from './row.ts'

/** Their answers take a quarter of the window at most. */
export const MAX_FINDS = 4

export interface Find {
  words: string
  /** The answer, as the model gets it. */
  text: string
}

/** Undefined for another use of the command. */
const wordsToRecall = (input: string): string | undefined => /^\s*recall(?!\S)([^]*)/i.exec(input)?.[1]?.trim()

/** The user's newest searches since the last step that found something, newest last. It stops one past the limit. */
export async function findsSinceStep(host: Host, agent: Agent, search: Search): Promise<Find[]> {
  const inputs = (await conversationOf(host, agent.session)).commandsSinceStep(COMMAND.name)
  const finds: Find[] = []
  for (const words of new Set(inputs.flatMap((input) => wordsToRecall(input) || []).reverse())) {
    const { text, matches } = await search(agent, words)
    if (matches.length > 0) finds.unshift({ words, text })
    if (finds.length > MAX_FINDS) break
  }
  return finds
}

export function handleCommand(host: Host, { serves }: Shared, search: Search): void {
  async function answer(agent: Agent, words: string): Promise<CommandResult> {
    if (words === '') return { kind: 'error', text: 'Say what to look for: /compaction recall WORDS.' }
    const searches = (await conversationOf(host, agent.session)).commandsSinceStep(COMMAND.name).length
    const isCrowded = searches > MAX_FINDS && (await findsSinceStep(host, agent, search)).length > MAX_FINDS
    const note = isCrowded ? ` It gets only the last ${MAX_FINDS} searches that found something.` : ''
    return { kind: 'success', text: recallRow(words, await search(agent, words), note) }
  }

  host.on(
    'dsh-tool-choice/subcommand',
    (agent, input, answers) => {
      const words = wordsToRecall(input)
      if (words !== undefined && serves(agent.session.id)) answers.push(answer(agent, words))
    },
    { global: true },
  )
}
