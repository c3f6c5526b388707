/** What the user reads of cuts in the record, and of a restore. */
import type { Coverage } from '../../checkpoint/coverage.ts'
import type { Notice } from '../../host/chat.ts'
import type { StatusPart } from '../../host/child.ts'
import { clip } from '../../text/condense/clip.ts'
import { formatNumber } from '../../text/counted.ts'
import { excerptOf, inOneLine, quoted } from '../../text/escape.ts'
import { mask } from '../../text/mask.ts'
import type { Losses, Restore } from './losses.ts'

const OPENING_CHARS = 40

export const isPartial = ({ cuts, gone }: Coverage): boolean => cuts.length + gone > 0

function tally({ whole, masked, cuts, gone }: Coverage): string {
  const counts = [
    whole > 0 && `${whole} whole`,
    masked.length > 0 && `${masked.length} with a credential masked`,
    cuts.length > 0 && `${cuts.length} cut short`,
    gone > 0 && `${gone} left out`,
  ]
  return counts.filter(Boolean).join(', ')
}

/** What the model has, and the command that gives back the most that it lacks. */
function keptLine(seen: Coverage): string {
  const line = `Your earlier messages, as the model has them: ${tally(seen)}.`
  const gap = seen.cuts.toSorted((a, b) => b.lostChars - a.lostChars)[0] ?? seen.masked.at(-1)
  if (gap === undefined)
    return seen.gone > 0 ? `${line} To give one back, type /compaction recall and words from it.` : line
  const opening = quoted(inOneLine(excerptOf(clip(mask(gap.message).trim().split('\n', 1).join(''), OPENING_CHARS, 0))))
  const lost =
    gap.lostChars > 0
      ? `${formatNumber(gap.lostChars)} of its ${formatNumber(gap.message.length)} characters`
      : 'a credential'
  return `${line} ${opening} lacks ${lost}: type /compaction recall ${gap.address ?? 'WORDS'} to give back the text from there on.`
}

export function cutNotice(seen: Coverage): Notice {
  return {
    headline: `${seen.cuts.length + seen.gone} of your messages did not fit whole in the checkpoint. Recall any part that still matters.`,
    why: keptLine(seen),
    isProblem: false,
  }
}

export const broughtBy = ({ what, sent }: Restore): string =>
  `${what}.${isPartial(sent) ? ` Not all of your messages fit: ${tally(sent)}.` : ''}`

export function mendedNotice(restore: Restore): Notice {
  return {
    headline: 'An earlier compaction lost part of this session. It is mended, and there is nothing to do.',
    why: `A junk reply had been saved as the summary. The model got back ${broughtBy(restore)}`,
    isProblem: false,
  }
}

/** @param isOnItsWay - the next step brings the restore along. */
export function lossStatus(losses: Losses | undefined, isOnItsWay: boolean, hasRecords: boolean): StatusPart {
  if (losses === undefined) return { lines: [] }
  const { seen, restore } = losses
  if (restore && isOnItsWay) {
    const text = 'What compaction lost goes back to the model with your next message.'
    return { advice: { about: 'loss', text }, lines: [`Your next message brings back ${broughtBy(restore)}`] }
  }
  const lines = tally(seen) === '' ? [] : [keptLine(seen)]
  if (restore) lines.push(`/compaction restore gives back ${restore.what}.`)
  if (!hasRecords) return { lines }
  if (restore?.settles)
    return { advice: { about: 'loss', text: 'An earlier compaction lost something: run /compaction restore.' }, lines }
  return isPartial(seen) ? { advice: { about: 'cut', text: cutNotice(seen).headline }, lines } : { lines }
}

/**
 * The answer to `/compaction restore`. dsh lets a row be opened only if it has a second line.
 * @param again - the user has asked already, and sent no message since.
 */
export function restoreAnswer(losses: Losses | undefined, again: boolean): string {
  const { seen, restore } = losses ?? {}
  if (restore && !again) return `Restored ${broughtBy(restore)}\nSend a message to go on.`
  if (restore) return 'The restore is on its way. It goes to the model with your next message.'
  const why = seen && isPartial(seen) ? `no more fits.\n${keptLine(seen)}` : 'the model has all that can be given back.'
  return `Nothing to restore: ${why}`
}
