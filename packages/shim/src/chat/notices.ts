/** What the user reads of a compaction. */
import type { Coverage } from '../checkpoint/coverage.ts'
import { causeOf, describe, lastFailure, quoted, routeOf } from '../compaction/causes.ts'
import type { Attempt } from '../compaction/job.ts'
import { cachedTokens, totalUsage, uncachedTokens } from '../conversation/usage.ts'
import type { Settings } from '../options/config.ts'
import { counted } from '../text/counted.ts'
import type { Losses } from './restore.ts'

/** What happened and what to do, then why. Until it is clicked, a row of the chat shows about 95 characters. */
export type Notice = [headline: string, why: string]

/** An excerpt, with spaces for its spelled-out line ends. */
export const inOneLine = (excerpt: string): string => excerpt.replace(/(?:\\[nrt]| )+/g, ' ').trim()

function why(attempts: readonly Attempt[]): string {
  const { error, excerpt = '' } = lastFailure(attempts) ?? {}
  return `No summary came from ${routeOf(attempts)}: ${causeOf(attempts).reason}${error && excerpt ? ` ${quoted(inOneLine(excerpt))}` : ''}.`
}

const withFix = (happened: string, attempts: readonly Attempt[]): Notice => [
  `${happened} To fix it, ${causeOf(attempts).fix}.`,
  why(attempts),
]

/** @param lastResort - it may follow, and then gets no row of its own for the same cause. */
export function failureNotice(attempts: readonly Attempt[], lastResort: boolean): Notice {
  if (!lastResort) return withFix('Compaction failed, and your history is kept.', attempts)
  const [headline, reason] = withFix('Compaction failed, but your task is safe.', attempts)
  return [headline, `${reason} If the window fills, it gets a checkpoint that no model wrote.`]
}

export const modelFreeNotice = (attempts: readonly Attempt[]): Notice =>
  withFix('The task goes on from a checkpoint that no model wrote.', attempts)

/** For a turn that ends in an overflow. `attempts` are those of the compaction that failed, if one did. */
export function turnEndedNotice(attempts: readonly Attempt[] | undefined): Notice {
  if (attempts !== undefined) return withFix('The window is full, and compaction failed.', attempts)
  return [
    'The newest message or step does not fit the window. Send another message, or raise contextWindow.',
    'Compaction never replaces the newest part, so it can only be cut short once something follows it.',
  ]
}

/** Undefined unless the summary had to come from the session's own model. */
export function rerouteNotice(attempts: readonly Attempt[]): Notice | undefined {
  const rerouted = attempts.filter(({ target }) => target !== attempts.at(-1)?.target)
  if (rerouted.length === 0) return undefined
  return [
    "The reroute failed, so the session's own model wrote the summary. Check reroute in cordis.patch.yml.",
    why(rerouted),
  ]
}

export function protection({ record, lastResort }: Settings): string {
  const off = [!record && 'record', !lastResort && 'lastResort'].filter(Boolean).join(' and ')
  return off ? `Partly protected, with ${off} turned off.` : 'Protected.'
}

export function optionsNotice({
  problems,
  settings,
}: {
  problems: readonly string[]
  settings: Settings
}): Notice | undefined {
  if (problems.length === 0) return undefined
  return [
    `Ignored: ${problems.join(' ')}`,
    `The other options of dsh-tool-choice in cordis.patch.yml hold. ${protection(settings)}`,
  ]
}

export function tally({ whole, cut, gone }: Omit<Coverage, 'stateCut'>): string {
  return [whole > 0 && `${whole} whole`, cut > 0 && `${cut} cut short`, gone > 0 && `${gone} left out`]
    .filter(Boolean)
    .join(', ')
}

export const cutNotice = (seen: Coverage): Notice => [
  `${seen.cut + seen.gone} of your messages did not fit whole. Repeat any part that still matters.`,
  `Of ${counted(seen.whole + seen.cut + seen.gone, 'compacted message')}, the model has ${tally(seen)}. The chat still shows them all.`,
]

type Restore = NonNullable<Losses['restore']>

const notFitting = ({ sent }: Restore): string =>
  sent.cut + sent.gone > 0 ? ` Not all of your messages fit: ${tally(sent)}.` : ''

export const mendedNotice = (restore: Restore): Notice => [
  'An earlier compaction had lost your task. It is mended, and there is nothing to do.',
  `dsh had saved a junk reply as the summary. The model got back ${restore.what}.${notFitting(restore)}`,
]

/** The answer to `/compaction restore`. @param again - the user has asked already, and sent no message since. */
export function restoreAnswer(losses: Losses | undefined, again: boolean): string {
  const { seen, restore } = losses ?? {}
  if (restore && !again) return `Restored ${restore.what}.${notFitting(restore)} Send a message to go on.`
  const now = restore?.sent ?? seen
  const rest =
    now && now.cut + now.gone > 0
      ? `no more fits. Your compacted messages: ${tally(now)}`
      : 'the model has all that can be given back'
  return `Nothing to restore: ${rest}.`
}

export function summaryLine(attempts: readonly Attempt[]): string {
  const last = attempts.at(-1)
  if (!last) return 'summary'
  const usage = totalUsage(attempts.map((attempt) => attempt.usage))
  const setbacks = attempts.flatMap((attempt) =>
    attempt.failure ? `${attempt.failure.cause} (${describe(attempt)})` : [],
  )
  const parts = [
    `summary from ${routeOf(attempts)} (${describe(last)})`,
    setbacks.length > 0 && `after ${setbacks.join(', ')}`,
    usage && `${cachedTokens(usage)} cached and ${uncachedTokens(usage)} uncached tokens`,
    last.target.banToken?.sent === false && 'banToken was not sent: it needs the patches and openai-completions',
  ]
  return parts.filter(Boolean).join('; ')
}
