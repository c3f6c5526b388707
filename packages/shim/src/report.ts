/** The words of the log line and of the error in `compaction/end`. Each is one line. */
import type { Setback } from './recovery/assess.ts'
import { type Attempt, type CampaignResult, setbackOf } from './recovery/attempts.ts'
import type { Form, Plan } from './request/build.ts'
import type { Choice } from './request/first-form.ts'
import type { Failure, Usage } from './dsh/types.ts'
import { cachedTokens, uncachedTokens } from './usage.ts'

const PREFIX = 'dsh-tool-choice: '
const NO_SUMMARY = `${PREFIX}no summary from `

/** `paused`: the shim sent nothing, after repeated failures. */
export type Cause = Setback['cause'] | 'paused'

const SWITCH_MODEL = 'send summaries to another model with the reroute option'
const CAUSES: Record<Setback['cause'], { meaning: string; fix: string }> = {
  'tool-call': { meaning: 'the model made a tool call', fix: SWITCH_MODEL },
  markup: { meaning: 'the model wrote tool-call markup as text', fix: `set banToken on llama.cpp, or ${SWITCH_MODEL}` },
  'reasoning-only': { meaning: 'the model wrote reasoning only', fix: `turn thinking down, or ${SWITCH_MODEL}` },
  empty: { meaning: 'the reply had no text', fix: `check the server's log, or ${SWITCH_MODEL}` },
  truncated: {
    meaning: 'the reply was cut off',
    fix: "raise compaction-basic's maxTokens or the model's contextWindow",
  },
  'not-checkpoint': { meaning: 'the reply was not a checkpoint', fix: SWITCH_MODEL },
  refused: { meaning: 'the provider returned an error', fix: "check the provider's message above and its status" },
  overflow: { meaning: 'the request was too large', fix: `correct the model's contextWindow, or ${SWITCH_MODEL}` },
}

const FORMS: Record<Form, string> = { none: 'warm, toolChoice none', plain: 'warm, cache-first', gate: 'gated' }

function describePlan(plan: Plan): string {
  const parts = [
    FORMS[plan.form],
    plan.shrink > 0 && `shrunk to step ${plan.shrink}`,
    plan.correction && 'corrected',
    plan.reasoningEffort && `reasoning ${plan.reasoningEffort}`,
    plan.maxTokens && `cap ${plan.maxTokens}`,
    plan.banToken && 'token banned',
  ]
  return parts.filter(Boolean).join(', ')
}

/** Each failed attempt with its cause and an excerpt. */
function listSetbacks(attempts: readonly Attempt[]): string {
  const items = attempts.flatMap((attempt, index) => {
    const setback = setbackOf(attempt)
    if (setback === undefined) return []
    const excerpt = setback.excerpt && ` «${setback.excerpt.replace(/[«»]/g, '"')}»`
    return `Attempt ${index + 1} (${describePlan(attempt.plan)}) [${setback.cause}]: ${CAUSES[setback.cause].meaning}${excerpt}.`
  })
  return items.join(' ')
}

export function accountOfFailure({ attempts }: CampaignResult): string {
  const { cause = 'refused' } = attempts.map(setbackOf).findLast(Boolean) ?? {}
  return `${listSetbacks(attempts)} To fix it, ${CAUSES[cause].fix}; /compact tries again at once.`
}

const historyKept = (route: string): string => `${NO_SUMMARY}${route}, so the history is kept`

/** For a failure that dsh gets as it is. */
export function passedOnLine(route: string, failure: Failure | undefined): string {
  return `${historyKept(route)}: ${failure?.message}`
}

export function failureMessage(route: string, account: string, paused = false): string {
  const pause = paused ? ' Nothing was sent this time [paused], because the last tries failed.' : ''
  return `${historyKept(route)}. ${account}${pause}`
}

/** The causes that one of the shim's errors lists, in order. Empty for any other message. */
export function causesInError(message: string): Cause[] {
  if (!message.includes(NO_SUMMARY)) return []
  const labels = message.replace(/«[^«»]*»/g, '').matchAll(/\) \[([a-z-]+)\]: |this time \[(paused)\]/g)
  return Array.from(labels, ([, cause, paused]) => (cause ?? paused) as Cause)
}

function describeUsage(usage: Usage): string | undefined {
  const [cached, uncached] = [cachedTokens(usage), uncachedTokens(usage)]
  if (usage.cacheReadTokens !== undefined) return `${cached} cached and ${uncached} uncached tokens`
  return uncached > 0 ? `${uncached} uncached tokens, none reported as cached` : undefined
}

export interface Success {
  route: string
  reroutedFrom: string | undefined
  why: string
  usage: Usage | undefined
  lesson: Choice | undefined
  /** `banToken` is set for a route whose adapter cannot send it. */
  banIgnored: boolean
}

export function successLine({ attempts, last }: CampaignResult, success: Success): string {
  const { route, reroutedFrom, why, usage, lesson, banIgnored } = success
  const failed = attempts.slice(0, -1).map((attempt) => `${setbackOf(attempt)?.cause} (${describePlan(attempt.plan)})`)
  const parts = [
    `summary from ${route}${reroutedFrom ? `, rerouted from ${reroutedFrom}` : ''} (${describePlan(last.plan)})`,
    failed.length === 0 ? why : `${why}; recovered from ${failed.join(', ')}`,
    usage && describeUsage(usage),
    lesson && `${lesson.why}, so later compactions go ${lesson.form === 'gate' ? 'gated' : 'cache-first'}`,
    banIgnored && 'banToken was not sent: it needs the patched pi-ai adapter',
  ]
  return PREFIX + parts.filter(Boolean).join('; ')
}
