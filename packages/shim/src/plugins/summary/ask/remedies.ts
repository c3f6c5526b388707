/**
 * What to try after a failed summary request. Each remedy changes the plan that failed, so it works on top of those
 * before it. The first of a row that makes a request not yet sent is the next attempt.
 */
import { isThrottling, statusOf } from '../../../session/errors.ts'
import { tokensOf } from '../../../session/size.ts'
import type { Failure } from '../failure.ts'
import type { Attempt, Job, Plan } from '../job.ts'

export interface Situation {
  job: Job
  failed: Attempt
  /** This compaction's attempts with this model, the failed one included. */
  attempts: readonly Attempt[]
}

type Remedy = (situation: Situation) => Plan | undefined

/** Beside the instruction, a request needs this much of the history to be worth sending. */
const MIN_HISTORY_TOKENS = 300
/** Two faults in a row are still a blip, and another form of the request may cost the cache. */
const LASTING_FAULTS = 3

/** A reminder costs only the instruction, where the gate costs a whole prefill. */
const reminderOnCache: Remedy = ({ job, failed: { plan, summarizer } }) => {
  if (plan.gated || plan.reminder || job.streak.tries > 0) return undefined
  const mayBeCached = summarizer.hasCache || plan.none || summarizer.strategy === 'cache-first'
  return mayBeCached ? { ...plan, reminder: 'text-only' } : undefined
}

const reminder: Remedy = ({ failed: { plan } }) => (plan.reminder ? undefined : { ...plan, reminder: 'text-only' })

const lastReminder: Remedy = ({ failed: { plan } }) => ({ ...plan, reminder: 'last' })

const brief: Remedy = ({ failed: { plan } }) => ({ ...plan, reminder: 'brief' })

const briefWithTwiceTheCap: Remedy = ({ job, failed: { plan } }) => {
  if (plan.reminder === 'brief' && plan.maxTokens !== undefined) return undefined
  return { ...plan, reminder: 'brief', maxTokens: 2 * (job.request.maxTokens ?? Infinity) }
}

/** With no tools to call, the model gets a try without a reminder about them. */
const gate: Remedy = ({ failed: { plan } }) => {
  if (plan.gated) return undefined
  return { ...plan, gated: true, reminder: plan.reminder === 'brief' ? 'brief' : undefined }
}

const gateWithoutImages: Remedy = ({ failed: { plan } }) => ({ ...plan, gated: true, noImages: true })

/** Some endpoints refuse to turn thinking off, so it is the lowest that has not been refused. */
const lowestEffort: Remedy = ({ failed: { plan, summarizer }, attempts }) => {
  const refused = attempts.filter(({ failure }) => failure?.kind === 'refused').map((attempt) => attempt.plan.effort)
  const effort = summarizer.lowerEfforts.find((id) => !refused.includes(id))
  return effort === undefined ? undefined : { ...plan, effort }
}

const mainCapAndEffort: Remedy = ({ failed: { plan, summarizer } }) => ({ ...plan, ...summarizer.main })

const likeMainRequest: Remedy = ({ failed: { plan, summarizer } }) => ({
  ...plan,
  ...summarizer.main,
  none: false,
  banToken: false,
})

/** Many providers count the cap toward their limit. One that silently drops input does not. */
const lowerMainCap: Remedy = ({ failed: { plan, request, summarizer, failure } }) => {
  const { maxTokens } = summarizer.main
  if (failure?.error === undefined || maxTokens >= (request.maxTokens ?? Infinity)) return undefined
  return { ...plan, maxTokens }
}

const thirdOfTheSize: Remedy = ({ job, failed: { plan, request, summarizer } }) => {
  const floor = tokensOf({ messages: job.request.messages.slice(-1) }) + MIN_HISTORY_TOKENS
  const third = Math.min(tokensOf(request) / 3, (summarizer.windowTokens ?? Infinity) / 2)
  return { ...plan, gated: true, maxInputTokens: Math.round(Math.max(floor, third)) }
}

/** An overflow can look like any other refusal, but while the task can go on, a guess is no reason to leave things out. */
const thirdIfNeededNow: Remedy = (situation) =>
  ['manual', 'last-chance'].includes(situation.job.occasion) ? thirdOfTheSize(situation) : undefined

/** Stock dsh's own request may work where all others have failed. */
const dshOwnForm: Remedy = ({ attempts }) => (attempts.some(({ plan }) => !plan.gated) ? undefined : {})

function faultsInRow({ job, failed, attempts }: Situation): number {
  if (failed.failure?.error !== undefined && isThrottling(failed.failure.error)) return 0
  return job.streak.faults + attempts.filter(({ failure }) => failure?.kind === 'passing').length
}

const timedOut = ({ failed }: Situation): boolean => failed.failure?.error?.code === 'TIMEOUT'

/** pi-ai gives this code to an error that it knows only by its words, which may be a refusal as well as a fault. */
const lowerMainCapIfUnsorted: Remedy = (situation) => {
  const error = situation.failed.failure?.error
  return error?.code === 'PI_AI_ERROR' && statusOf(error) === 0 ? lowerMainCap(situation) : undefined
}

/** A gated request is prefilled from its start, which may be what took too long. */
const dshOwnFormIfFaultsGoOn: Remedy = (situation) =>
  faultsInRow(situation) >= LASTING_FAULTS || timedOut(situation) ? {} : undefined

const gateIfFaultsGoOn: Remedy = (situation) =>
  faultsInRow(situation) >= LASTING_FAULTS && !timedOut(situation) ? gate(situation) : undefined

export const REMEDIES: Record<Failure['kind'], readonly Remedy[]> = {
  'bad-reply': [reminderOnCache, gate, reminder, lastReminder, dshOwnForm],
  'no-room': [briefWithTwiceTheCap, lowestEffort, gate, thirdOfTheSize],
  'too-long': [brief],
  'too-large': [gate, lowerMainCap, thirdOfTheSize],
  refused: [likeMainRequest, gateWithoutImages, lowestEffort, dshOwnForm, thirdIfNeededNow],
  denied: [mainCapAndEffort, gate, dshOwnForm],
  passing: [lowerMainCapIfUnsorted, dshOwnFormIfFaultsGoOn, gateIfFaultsGoOn],
  'not-ours': [],
}
