/** What the user reads of a compaction. */
import { escapeControls } from '../escape.ts'
import { routeName } from '../route.ts'
import type { Failure } from './failure.ts'
import type { Attempt, Plan } from './job.ts'
import { cachedTokens, totalUsage, uncachedTokens } from './usage.ts'

export const PREFIX = 'dsh-tool-choice: '

/** What happened and what to do, then why. Until it is clicked, a row of the chat shows about 95 characters. */
export type Notice = [headline: string, why: string]

const OTHER_MODEL = 'switch model or set reroute'
const CAUSES: Record<Failure['cause'] | 'passing' | 'not-ours', { reason: string; fix: string }> = {
  'tool-call': { reason: 'the model called a tool instead', fix: OTHER_MODEL },
  markup: { reason: 'the model wrote a tool call as text', fix: OTHER_MODEL },
  'reasoning-only': { reason: 'the model only thought and never answered', fix: 'turn thinking down or set reroute' },
  empty: { reason: "the model's reply was empty", fix: OTHER_MODEL },
  truncated: { reason: "the model's reply was cut off", fix: 'raise contextWindow or set reroute' },
  'not-checkpoint': { reason: 'the model wrote something else', fix: OTHER_MODEL },
  'not-smaller': { reason: 'the reply was no shorter than the history', fix: 'compact when there is more history' },
  refused: { reason: 'the provider refused the request', fix: OTHER_MODEL },
  overflow: { reason: 'the request was too large for the server', fix: "set contextWindow to the server's own" },
  passing: { reason: 'the provider did not answer', fix: 'check the provider and run /compact' },
  'not-ours': { reason: 'the request could not be made', fix: 'clear the error below and run /compact' },
}

const lastFailure = (attempts: readonly Attempt[]): Failure | undefined =>
  attempts.findLast(({ failure }) => failure)?.failure

export const routeOf = (attempts: readonly Attempt[]): string => {
  const last = attempts.at(-1)
  return last ? escapeControls(routeName(last.target)) : 'the model'
}

export const quoted = (excerpt: string): string => `«${excerpt.replace(/[«»]/g, '"')}»`

export function causeOf(attempts: readonly Attempt[]): { reason: string; fix: string } {
  const { kind, cause = 'refused' } = lastFailure(attempts) ?? {}
  return CAUSES[kind === 'passing' || kind === 'not-ours' ? kind : cause]
}

function why(attempts: readonly Attempt[]): string {
  const { error, excerpt = '' } = lastFailure(attempts) ?? {}
  return `No summary came from ${routeOf(attempts)}: ${causeOf(attempts).reason}${error && excerpt ? ` ${quoted(excerpt)}` : ''}.`
}

const withFix = (happened: string, attempts: readonly Attempt[]): Notice => [
  `${happened} To fix it, ${causeOf(attempts).fix}.`,
  why(attempts),
]

export const failureNotice = (attempts: readonly Attempt[]): Notice =>
  withFix('Compaction failed, and your history is kept.', attempts)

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
  return ["The reroute failed, so the session's own model wrote the summary. Check the reroute option.", why(rerouted)]
}

export function optionsNotice(problems: readonly string[]): Notice | undefined {
  return problems.length === 0
    ? undefined
    : [`Ignored: ${problems.join(' ')}`, 'Its default is used, and you are still protected.']
}

function describePlan(plan: Plan, banSent: boolean): string {
  const parts = [
    plan.form,
    plan.none && 'toolChoice none',
    plan.maxInputTokens && `within ${plan.maxInputTokens} tokens`,
    plan.correction && (plan.correction === 'brief' ? 'asked to be brief' : 'corrected'),
    plan.effort && `reasoning ${plan.effort}`,
    plan.maxTokens && `cap ${plan.maxTokens}`,
    plan.alternate && 'roles alternating',
    plan.noImages && 'no images',
    plan.banToken && banSent && 'token banned',
  ]
  return parts.filter(Boolean).join(', ')
}

export const describe = ({ plan, target }: Attempt): string => describePlan(plan, target.banToken?.sent === 'yes')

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
    last.target.banToken?.sent === 'no' && 'banToken was not sent: it needs the patches and openai-completions',
  ]
  return parts.filter(Boolean).join('; ')
}
