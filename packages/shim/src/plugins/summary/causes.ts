/** The words for a compaction's attempts and for why they failed, in the log, the chat and `audit` alike. */
import { routeName } from '../../options/route.ts'
import { escapeControls } from '../../text/escape.ts'
import type { Failure } from './failure.ts'
import type { Attempt } from './job.ts'

export interface Explanation {
  reason: string
  fix: string
}

const OTHER_MODEL = 'switch to another model'
export const CAUSES: Record<Failure['cause'] | 'passing' | 'not-ours', Explanation> = {
  'tool-call': { reason: 'the model called a tool instead', fix: OTHER_MODEL },
  markup: { reason: 'the model wrote a tool call as text', fix: OTHER_MODEL },
  'reasoning-only': { reason: 'the model only thought and never answered', fix: 'turn thinking down' },
  empty: { reason: "the model's reply was empty", fix: OTHER_MODEL },
  truncated: { reason: "the model's reply was cut off", fix: "raise contextWindow in dsh's model settings" },
  'not-checkpoint': { reason: 'the model wrote something else', fix: OTHER_MODEL },
  'not-smaller': { reason: 'the reply was no shorter than the history', fix: 'compact when there is more history' },
  refused: { reason: 'the provider refused the request', fix: OTHER_MODEL },
  overflow: {
    reason: 'the request was too large for the server',
    fix: "match contextWindow in dsh's model settings to the server",
  },
  passing: { reason: 'the provider was busy or down', fix: 'run /compact once the provider is back' },
  'not-ours': { reason: 'the request could not be made', fix: "check the model's settings and key, and run /compact" },
}

export function lastFailure(attempts: readonly Attempt[]): Failure | undefined {
  return attempts.findLast(({ failure }) => failure)?.failure
}

export function routeOf(attempts: readonly Attempt[]): string {
  const last = attempts.at(-1)
  return last ? escapeControls(routeName(last.summarizer)) : 'the model'
}

export function causeOf(attempts: readonly Attempt[]): Explanation {
  const { kind, cause = 'refused' } = lastFailure(attempts) ?? {}
  if (cause !== 'refused' || kind === 'refused') return CAUSES[cause]
  return kind === 'passing' ? CAUSES.passing : CAUSES['not-ours']
}

export function describe({ plan }: Attempt): string {
  const parts = [plan.gated ? 'gated' : 'cached']
  if (plan.none) parts.push('toolChoice none')
  if (plan.maxInputTokens) parts.push(`within ${plan.maxInputTokens} tokens`)
  if (plan.reminder) parts.push(plan.reminder === 'brief' ? 'asked to be brief' : 'with a reminder')
  if (plan.effort) parts.push(`reasoning ${plan.effort}`)
  if (plan.maxTokens) parts.push(plan.maxTokens === Infinity ? 'no cap' : `cap ${plan.maxTokens}`)
  if (plan.noImages) parts.push('no images')
  if (plan.banToken) parts.push('token banned')
  return parts.join(', ')
}
