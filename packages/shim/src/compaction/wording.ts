/** What the user reads of a compaction. Each message leads with what happened and what to do, and is one line. */
import { escapeControls } from '../escape.ts'
import { routeName } from '../route.ts'
import type { Cause, Failure } from './failure.ts'
import type { Attempt, Plan } from './job.ts'
import { cachedTokens, totalUsage, uncachedTokens } from './usage.ts'

export const PREFIX = 'dsh-tool-choice: '
/** Stored logs hold this opening and the `(…) [cause]: ` labels, and `causesInError` reads them back. */
const NO_SUMMARY = 'no summary from '
const DETAILS = ' Attempt 1 ('

const OTHER_MODEL = 'switch model, or set the reroute option'
const CAUSES: Record<Failure['cause'] | 'passing', { reason: string; fix: string }> = {
  'tool-call': { reason: 'the model called a tool instead', fix: OTHER_MODEL },
  markup: { reason: 'the model wrote a tool call as text', fix: OTHER_MODEL },
  'reasoning-only': {
    reason: 'the model only thought and never answered',
    fix: `turn thinking down, or ${OTHER_MODEL}`,
  },
  empty: { reason: "the model's reply was empty", fix: OTHER_MODEL },
  truncated: { reason: "the model's reply was cut off", fix: `raise the model's contextWindow, or ${OTHER_MODEL}` },
  'not-checkpoint': { reason: "the model's reply was no summary", fix: OTHER_MODEL },
  'not-smaller': { reason: 'the summary was no shorter than the history', fix: 'compact later, when there is more' },
  refused: { reason: 'the provider refused the request', fix: `see the provider's message, or ${OTHER_MODEL}` },
  overflow: {
    reason: 'the request was too large for the server',
    fix: "set the model's contextWindow to what the server has",
  },
  passing: { reason: 'the provider did not answer', fix: 'check the provider, then run /compact' },
}

const lastFailure = (attempts: readonly Attempt[]): Failure | undefined =>
  attempts.findLast(({ failure }) => failure)?.failure
const routeOf = (attempt: Attempt | undefined): string =>
  attempt ? escapeControls(routeName(attempt.target)) : 'the model'

function causeOf(attempts: readonly Attempt[]): { reason: string; fix: string } {
  const { kind, cause = 'refused' } = lastFailure(attempts) ?? {}
  return CAUSES[kind === 'passing' ? kind : cause]
}

export const reasonOf = (attempts: readonly Attempt[]): string => causeOf(attempts).reason

function explanation(attempts: readonly Attempt[]): string {
  const { reason, fix } = causeOf(attempts)
  const failure = lastFailure(attempts)
  if (failure?.error === undefined || failure.excerpt === '') return `${reason}. To fix it, ${fix}.`
  const quoted = `${reason} («${failure.excerpt.replace(/[«»]/g, '"')}»).`
  return `${quoted} To fix it, ${failure.kind === 'not-ours' ? 'put that right, then run /compact' : fix}.`
}

export function failureLine(attempts: readonly Attempt[]): string {
  return `${NO_SUMMARY}${routeOf(attempts.at(-1))}, so the history is kept: ${explanation(attempts)}`
}

export function modelFreeLine(attempts: readonly Attempt[]): string {
  return `${routeOf(attempts.at(-1))} gave no summary, so the task goes on from a checkpoint that no model wrote: ${explanation(attempts)}`
}

/** For a turn that ends in an overflow. `attempts` are those of the compaction that failed, if one did. */
export function turnEndedLine(attempts: readonly Attempt[] | undefined): string {
  return attempts === undefined
    ? "the newest message or step does not fit the model's window, even after compaction. Send another message to go on with it cut short, or raise the model's contextWindow."
    : `the window is full and compaction failed: ${explanation(attempts)} Your history is kept.`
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

const describe = ({ plan, target }: Attempt): string => describePlan(plan, target.banToken?.sent === 'yes')

/** The error in `compaction/end`: the failure's line, then each attempt with its cause and an excerpt. */
export function failureError(attempts: readonly Attempt[], paused: boolean): string {
  const details = attempts.map((attempt, index) => {
    const { cause = 'refused', excerpt = '' } = attempt.failure ?? {}
    return ` Attempt ${index + 1} (${describe(attempt)}) [${cause}]: «${excerpt.replace(/[«»]/g, '"')}».`
  })
  const pause = paused ? ' Nothing was sent this time [paused], because the last tries failed.' : ''
  return PREFIX + failureLine(attempts) + details.join('') + pause
}

/** An error from a session log, as what to read first and the details. */
export function splitError(error: string): { line: string; details: string } {
  const text = error.startsWith(PREFIX) ? error.slice(PREFIX.length) : error
  const at = text.indexOf(DETAILS)
  return at < 0 ? { line: text, details: '' } : { line: text.slice(0, at), details: text.slice(at + 1) }
}

/** The causes that one of the shim's errors lists, in order. Empty for any other message. */
export function causesInError(message: string): Cause[] {
  if (!message.includes(PREFIX + NO_SUMMARY)) return []
  const labels = message.replace(/«[^«»]*»/g, '').matchAll(/\) \[([a-z-]+)\]: |this time \[(paused)\]/g)
  return Array.from(labels, ([, cause, paused]) => (cause ?? paused) as Cause)
}

export function summaryLine(attempts: readonly Attempt[]): string {
  const [first, last] = [attempts[0], attempts.at(-1)]
  if (!first || !last) return 'summary'
  const usage = totalUsage(attempts.map((attempt) => attempt.usage))
  const setbacks = attempts.flatMap((attempt) =>
    attempt.failure ? `${attempt.failure.cause} (${describe(attempt)})` : [],
  )
  const parts = [
    `summary from ${routeOf(last)} (${describe(last)})`,
    setbacks.length > 0 && `after ${setbacks.join(', ')}`,
    usage && `${cachedTokens(usage)} cached and ${uncachedTokens(usage)} uncached tokens`,
    last.target.banToken?.sent === 'no' && 'banToken was not sent: it needs the patches and openai-completions',
  ]
  return parts.filter(Boolean).join('; ')
}

/** Undefined unless the summary had to come from the session's own model. */
export function rerouteFailedLine(attempts: readonly Attempt[]): string | undefined {
  const rerouted = attempts.filter(({ target }) => target !== attempts.at(-1)?.target)
  if (rerouted.length === 0) return undefined
  return `the reroute to ${routeOf(rerouted[0])} failed, so ${routeOf(attempts.at(-1))} wrote the summary. Check the reroute option: ${reasonOf(rerouted)} («${lastFailure(rerouted)?.excerpt}»).`
}
