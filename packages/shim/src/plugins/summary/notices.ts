/** What the user reads of a compaction. */
import { causeOf, describe, lastFailure, quoted, routeOf } from './causes.ts'
import { type Attempt, droppedTokensIn } from './job.ts'
import { cachedTokens, totalUsage, uncachedTokens } from '../../session/usage.ts'
import type { Settings } from '../../options/config.ts'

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

/** The last resort gets no second row for the same cause, so this one has to stay true after it. */
export function failureNotice(attempts: readonly Attempt[], { lastResort, record }: Settings): Notice {
  const mayFollow = lastResort && lastFailure(attempts)?.kind !== 'not-ours'
  if (!mayFollow) return withFix('Compaction failed, and your history is kept.', attempts)
  const [headline, reason] = withFix(`Compaction failed${record ? ', but your task is safe' : ''}.`, attempts)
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
    `Options are set in cordis.patch.yml, and the others still apply. ${protection(settings)}`,
  ]
}

export function summaryLine(attempts: readonly Attempt[]): string {
  const last = attempts.at(-1)
  if (!last) return 'summary'
  const usage = totalUsage(attempts.map((attempt) => attempt.usage))
  const setbacks = attempts.flatMap((attempt) =>
    attempt.failure ? `${attempt.failure.cause} (${describe(attempt)})` : [],
  )
  const dropped = droppedTokensIn(attempts)
  const parts = [
    `summary from ${routeOf(attempts)} (${describe(last)})`,
    setbacks.length > 0 && `after ${setbacks.join(', ')}`,
    usage && `${cachedTokens(usage)} cached and ${uncachedTokens(usage)} uncached tokens`,
    dropped > 0 && `an estimated ${dropped} input tokens that the provider did not count`,
    last.target.banToken?.sent === false && 'banToken was not sent: it needs the patches and openai-completions',
  ]
  return parts.filter(Boolean).join('; ')
}
