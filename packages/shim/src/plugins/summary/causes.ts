/** The words for a compaction's attempts and for why they failed, in the log, the chat and `audit` alike. */
import { routeName } from '../../options/route.ts'
import { escapeControls } from '../../text/escape.ts'
import type { Failure } from './failure.ts'
import type { Attempt } from './job.ts'

export const PREFIX = 'dsh-tool-choice: '

const OTHER_MODEL = 'switch to another model'
const CHECK_PROVIDER = 'check the provider and run /compact'
export const CAUSES: Record<Failure['cause'] | 'passing' | 'not-ours', { reason: string; fix: string }> = {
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
  passing: { reason: 'the provider did not answer', fix: CHECK_PROVIDER },
  'not-ours': { reason: 'the request could not be made', fix: CHECK_PROVIDER },
}

export const lastFailure = (attempts: readonly Attempt[]): Failure | undefined =>
  attempts.findLast(({ failure }) => failure)?.failure

export const routeOf = (attempts: readonly Attempt[]): string => {
  const last = attempts.at(-1)
  return last ? escapeControls(routeName(last.target)) : 'the model'
}

export const quoted = (excerpt: string): string => `«${excerpt.replace(/[«»]/g, '"')}»`

export function causeOf(attempts: readonly Attempt[]): { reason: string; fix: string } {
  const { kind, cause = 'refused' } = lastFailure(attempts) ?? {}
  return CAUSES[kind === 'denied' ? 'not-ours' : kind === 'passing' || kind === 'not-ours' ? kind : cause]
}

export function describe({ plan }: Attempt): string {
  const parts = [
    plan.form,
    plan.none && 'toolChoice none',
    plan.maxInputTokens && `within ${plan.maxInputTokens} tokens`,
    plan.correction && (plan.correction === 'brief' ? 'asked to be brief' : 'corrected'),
    plan.effort && `reasoning ${plan.effort}`,
    plan.maxTokens && (plan.maxTokens === Infinity ? 'no cap' : `cap ${plan.maxTokens}`),
    plan.alternate && 'roles alternating',
    plan.noImages && 'no images',
    plan.banToken && 'token banned',
  ]
  return parts.filter(Boolean).join(', ')
}
