/** The row in which the user reads what `/compaction recall` found. */
import { counted } from '../../text/counted.ts'
import { excerptOf, quoted } from '../../text/escape.ts'
import type { Recalled } from './answer.ts'
import { excerptsForUser } from './excerpts.ts'

/** Closed, a row shows only its first line. @param note - one more sentence for that line, or nothing. */
export function recallRow(words: string, { text, matches, hasMore }: Recalled, note: string): string {
  const asked = quoted(excerptOf(words))
  if (matches.length === 0) return `${asked}: ${text}`
  const found = `${asked}: ${counted(matches.length, 'match', 'matches')}${hasMore ? ', and there is more' : ''}.`
  const headline = `${found} The model gets what is shown here with your next message.${note}`
  return [headline, ...excerptsForUser(matches)].join('\n\n')
}
