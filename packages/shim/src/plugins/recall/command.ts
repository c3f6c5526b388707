/** `/compaction recall WORDS`: what the user is shown, and which searches go on to the model. */
import { COMMAND } from '../../host/chat.ts'
import type { Conversation } from '../../session/conversation.ts'
import { counted } from '../../text/counted.ts'
import { excerptOf, quoted } from '../../text/escape.ts'
import { answerQuery } from './answer.ts'
import { excerptsForUser } from './excerpts.ts'

/** So many answers take a quarter of the window at most. */
export const MAX_FINDS = 4

export interface Find {
  words: string
  text: string
}

/** Undefined for another use of the command. */
export const wordsToRecall = (input: string): string | undefined => /^\s*recall(?!\S)([^]*)/i.exec(input)?.[1]?.trim()

/**
 * The user's newest searches since the last step that found something, newest last. It stops one past the limit. Each
 * is made on the session as it then stood, so that a compaction since does not change the lines that the user saw.
 */
export function findsSinceStep(conversation: Conversation, windowTokens: number): Find[] {
  const finds: Find[] = []
  for (const { input, eventCount } of conversation.commandsSinceStep(COMMAND.name).toReversed()) {
    const words = wordsToRecall(input)
    if (!words || finds.length > MAX_FINDS) continue
    const { text, matches } = answerQuery(conversation.asOf(eventCount), words, windowTokens)
    if (matches.length > 0 && !finds.some((find) => find.text === text)) finds.unshift({ words, text })
  }
  return finds
}

/** Closed, a row shows only its first line. */
export function recallRow(conversation: Conversation, words: string, windowTokens: number): string {
  const { text, matches, hasMore } = answerQuery(conversation, words, windowTokens)
  const asked = quoted(excerptOf(words))
  if (matches.length === 0) return `${asked}: ${text}`
  let headline = `${asked}: ${counted(matches.length, 'match', 'matches')}${hasMore ? ', and there is more' : ''}.`
  headline += ' The model gets what is shown here with your next message.'
  const mayBeCrowded = conversation.commandsSinceStep(COMMAND.name).length > MAX_FINDS
  if (mayBeCrowded && findsSinceStep(conversation, windowTokens).length > MAX_FINDS) {
    headline += ` It gets only the last ${MAX_FINDS} searches that found something.`
  }
  return [headline, ...excerptsForUser(matches)].join('\n\n')
}
