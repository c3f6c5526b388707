/** What the user reads of cuts in the record, and of a restore. */
import type { Coverage } from '../../checkpoint/coverage.ts'
import type { Notice } from '../summary/notices.ts'
import type { Losses, Restore } from './losses.ts'

export const isPartial = ({ cut, gone }: Coverage): boolean => cut + gone > 0

function tally({ whole, masked, cut, gone }: Coverage): string {
  const counts = [
    whole > 0 && `${whole} whole`,
    masked > 0 && `${masked} with a credential masked`,
    cut > 0 && `${cut} cut short`,
    gone > 0 && `${gone} left out`,
  ]
  return counts.filter(Boolean).join(', ')
}

export function keptLine(seen: Coverage): string {
  const line = `Your earlier messages, as the model has them: ${tally(seen)}.`
  return seen.masked > 0 ? `${line} Recall has each masked value.` : line
}

export const cutNotice = (seen: Coverage): Notice => [
  `${seen.cut + seen.gone} of your messages did not fit whole in the checkpoint. Repeat any part that still matters.`,
  `${keptLine(seen)} The chat still shows them all.`,
]

/** What a restore brings, and what it has no room for. */
export const broughtBy = ({ what, sent }: Restore): string =>
  `${what}.${isPartial(sent) ? ` Not all of your messages fit: ${tally(sent)}.` : ''}`

export const mendedNotice = (restore: Restore): Notice => [
  'An earlier compaction lost part of this session. It is mended, and there is nothing to do.',
  `A junk reply had been saved as the summary. The model got back ${broughtBy(restore)}`,
]

/**
 * The answer to `/compaction restore`. dsh lets a row be opened only if it has a second line.
 * @param again - the user has asked already, and sent no message since.
 */
export function restoreAnswer(losses: Losses | undefined, again: boolean): string {
  const { seen, restore } = losses ?? {}
  if (restore && !again) return `Restored ${broughtBy(restore)}\nSend a message to go on.`
  const now = restore?.sent ?? seen
  const why = now && isPartial(now) ? `no more fits.\n${keptLine(now)}` : 'the model has all that can be given back.'
  return `Nothing to restore: ${why}`
}
