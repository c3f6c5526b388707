/** For each class of failure, the changes to a request that could help, the smallest first. */
import { outputRoom, tokensOf } from '../../session/size.ts'
import { type Failure, OVERFLOW, type Suspect } from './failure.ts'
import type { Attempt, Job, Plan } from './job.ts'

/** Falsy where it does not apply. */
export type Change = Partial<Plan> | false | undefined

/** A failed attempt, with those before it on the same route. */
export interface Failed extends Attempt {
  failure: Failure
  earlier: readonly Attempt[]
}

const MAX_CAP_FACTOR = 4
const COMMON_CAP = 8192
/** A lower cap leaves no room for a summary. */
const MIN_CAP = 256
/** Beside the instruction, a request needs this much of the history to be worth sending. */
const MIN_HISTORY_TOKENS = 300
/** What stays of a gated request each time that it is too large. The steps grow because a compaction has few requests. */
const SHRINK_STEPS = [1 / 2, 1 / 4, 1 / 6]
/** From this many passing faults in a row, while the main requests get through, the request may be the cause. */
const SUSPICIOUS_FAULTS = 3

const tried = ({ earlier, plan }: Failed, test: (plan: Plan) => boolean): boolean =>
  test(plan) || earlier.some((attempt) => test(attempt.plan))

const capOf = ({ plan }: Failed, job: Job): number | undefined => plan.maxTokens ?? job.request.maxTokens

function gated(failed: Failed): Change {
  const correction = failed.plan.correction === 'brief' ? 'brief' : undefined
  return !tried(failed, ({ form }) => form === 'gated') && { form: 'gated', correction }
}

/** Where the gate fails, stock dsh's own form may not. */
function cached(failed: Failed, job: Job, none = false): Change {
  const allowed = failed.target.strategy !== 'gate' && Boolean(job.request.tools?.length)
  const isNew = !tried(failed, (plan) => plan.form === 'cached' && Boolean(plan.none) === none)
  return allowed && isNew && { form: 'cached', none, correction: undefined }
}

function raisedCap(failed: Failed, job: Job): Change {
  const [cap = 0, asked = 0] = [capOf(failed, job), job.request.maxTokens]
  // A cap below dsh's is a limit that the provider set, now or in an earlier compaction. It may have been lifted since.
  if (cap < asked) return failed.earlier.length === 0 && { maxTokens: asked }
  return cap > 0 && 2 * cap <= MAX_CAP_FACTOR * asked && { maxTokens: 2 * cap }
}

function loweredCap(failed: Failed, job: Job, ...limits: (number | undefined)[]): Change {
  const cap = capOf(failed, job) ?? Infinity
  const maxTokens = limits.find((limit) => limit !== undefined && limit >= MIN_CAP && limit < cap)
  return maxTokens !== undefined && { maxTokens: Math.floor(maxTokens) }
}

/** The cap and the effort of the last main request, which the route took. */
function likeMain(failed: Failed, job: Job): { cap: Change; effort: Change } {
  const { maxTokens, effort } = failed.target.main
  const isOtherCap =
    maxTokens !== (capOf(failed, job) ?? Infinity) && !tried(failed, (plan) => plan.maxTokens === maxTokens)
  return { cap: isOtherCap && { maxTokens }, effort: effort !== failed.request.reasoningEffort && { effort } }
}

/** Towards the last main request, with the part that the error names first. None of these loses any of the history. */
function towardsMain(failed: Failed, job: Job): Change[] {
  const { suspect } = failed.failure
  const { cap, effort } = likeMain(failed, job)
  const bySuspect: Partial<Record<Suspect, Change>> = { ban: { banToken: false }, none: { none: false }, cap, effort }
  return [suspect && bySuspect[suspect], ...Object.values(bySuspect), cached(failed, job)]
}

function lowerEfforts(failed: Failed): Change[] {
  return failed.target.lowerEfforts.map((effort) => !tried(failed, (plan) => plan.effort === effort) && { effort })
}

/** The gate within a budget: a stated limit's, the window's, or else a share of what was too much. */
function smaller(failed: Failed, job: Job): Change {
  const { target, plan, tokens, failure, earlier } = failed
  const shrunk = earlier.filter((attempt) => attempt.plan.form === 'gated' && attempt.failure?.kind === failure.kind)
  const share = plan.form === 'cached' ? 0.7 : (SHRINK_STEPS[shrunk.length] ?? 1 / 6)
  const stated = failure.kind === 'too-large' ? failure.limit : undefined
  const known = [stated, target.windowTokens].map((limit = Infinity) => (0.7 * limit) / job.density)
  const explained = Math.min(...known) < 0.8 * tokens
  const floor =
    tokensOf({ ...job.request, system: '', tools: [], messages: job.request.messages.slice(-1) }) + MIN_HISTORY_TOKENS
  const maxInputTokens = Math.round(Math.max(floor, explained ? Math.min(...known) : share * tokens))
  // Many providers count the output cap toward the same limit.
  const cap = loweredCap(failed, job, explained && stated !== undefined ? stated / 4 : undefined)
  return { form: 'gated', maxInputTokens, ...cap }
}

function afterBadReply(failed: Failed, job: Job): Change[] {
  const { target, plan, failure } = failed
  // A correction keeps the cache, so it is far cheaper than the gate where there is one.
  const keepsCache = plan.form === 'cached' && (target.cacheHits || plan.none || target.strategy === 'cache-first')
  const correctsFirst = keepsCache && job.streak.tries === 0
  return [
    ...(failure.cause === 'reasoning-only' ? lowerEfforts(failed).slice(0, 1) : []),
    failure.suspect === 'length' && { correction: 'brief' },
    correctsFirst && !plan.correction && { correction: 'text-only' },
    gated(failed),
    !plan.correction && { correction: 'text-only' },
    cached(failed, job, target.supportsToolChoice),
    { correction: 'last' },
  ]
}

function afterNoRoom(failed: Failed, job: Job): Change[] {
  const { cause, suspect } = failed.failure
  // An earlier checkpoint alone has no shorter form, and stock dsh gives up on it too.
  if (cause === 'not-smaller') return job.hasNews ? [{ correction: 'brief' }] : []
  const raised = suspect === 'cap' && raisedCap(failed, job)
  const leftRoomToBeBrief = failed.plan.form === 'gated' && (failed.usage?.outputTokens || MIN_CAP) >= MIN_CAP
  return [
    suspect === 'size' && !leftRoomToBeBrief && smaller(failed, job),
    ...(cause === 'reasoning-only' ? lowerEfforts(failed) : []),
    // A brief summary loses detail, so more room comes first.
    (failed.plan.maxTokens === undefined || failed.earlier.length === 0) && raised,
    { correction: 'brief', ...raised },
    suspect === 'size' && smaller(failed, job),
    ...(suspect === 'length' ? lowerEfforts(failed) : []),
    ...afterBadReply(failed, job),
  ]
}

function afterTooLarge(failed: Failed, job: Job): Change[] {
  const { target, tokens, failure } = failed
  const limit = Math.min(failure.limit ?? Infinity, target.windowTokens ?? Infinity)
  const left = limit - 1.1 * tokens * job.density
  const wasDropped = failure.error === undefined
  return [
    // Some servers report only what they had not cached. The gate's count is whole.
    wasDropped && failure.limit === undefined && gated(failed),
    failure.limit !== undefined && !wasDropped && left >= 4 * MIN_CAP && loweredCap(failed, job, left),
    // Many providers count the cap toward the limit.
    !wasDropped && tokens < limit && loweredCap(failed, job, target.main.maxTokens),
    // The limit may be on one string, which the gate makes of the history, or on the input that is not cached.
    !wasDropped &&
      failure.error?.code !== OVERFLOW &&
      !tried(failed, ({ form }) => form === 'cached') &&
      cached(failed, job),
    smaller(failed, job),
    loweredCap(failed, job, target.main.maxTokens, outputRoom(limit, tokens)),
  ]
}

/** The request before the rejected ones was answered, so the change since is what was refused: its other remedies. */
function insteadOfLastChange(failed: Failed, job: Job): Change[] {
  const before = failed.earlier.findLast(({ failure }) => failure?.kind !== 'rejected')
  const failure = before?.failure
  if (!before || (failure?.kind !== 'bad-reply' && failure?.kind !== 'no-room')) return []
  const undone = Object.fromEntries(Object.keys(failed.plan).map((key) => [key, undefined]))
  const others = changesAfter({ ...before, failure, earlier: [...failed.earlier, failed] }, job)
  return others.map((change) => change && { ...undone, ...before.plan, ...change })
}

function afterRejection(failed: Failed, job: Job): Change[] {
  const { suspect, limit = 0 } = failed.failure
  // Where the error does not name the cap, only a round number in it is taken for a limit.
  const stated = suspect === 'cap' || limit % 1000 === 0 || limit % 256 === 0 ? limit : undefined
  const lowerCap = loweredCap(failed, job, job.request.maxTokens, failed.target.main.maxTokens, stated)
  const halfCap = loweredCap(failed, job, Math.min(COMMON_CAP, capOf(failed, job) ?? COMMON_CAP) / 2)
  const [noImages, alternate] = [job.hasImages && { noImages: true }, { alternate: true }]
  const bySuspect: Partial<Record<Suspect, Change[]>> = {
    ban: [{ banToken: false }],
    none: [{ none: false }],
    cap: [lowerCap, likeMain(failed, job).cap, halfCap],
    images: [noImages],
    roles: [alternate],
  }
  return [
    ...((suspect && bySuspect[suspect]) ?? []),
    ...insteadOfLastChange(failed, job),
    ...towardsMain(failed, job),
    lowerCap,
    alternate,
    gated(failed),
    noImages,
    // An overflow can look like any other refusal, but while the task can go on, a guess is no reason to leave things out.
    job.occasion !== 'pressure' && smaller(failed, job),
  ]
}

/** None of these loses any of the history. */
function afterPassingFault(failed: Failed, job: Job): Change[] {
  const { plan, failure, earlier } = failed
  const faults = job.streak.faults + earlier.filter((attempt) => attempt.failure?.kind === 'passing').length + 1
  const persists = faults >= SUSPICIOUS_FAULTS && failure.status !== 429
  // A local server reports what its chat template refuses as a 500, and Gemini ends oddly on a call that was forbidden.
  const mayBeRefusal = failure.status === 500 || failure.error?.code === 'PI_AI_ERROR'
  const isRefusal = (part: Suspect): boolean => mayBeRefusal && (persists || failure.suspect === part)
  return [
    // The gate is prefilled from its start, which may be what took too long.
    (persists || (failure.suspect === 'time' && plan.form === 'gated')) && cached(failed, job),
    (persists || isRefusal('none') || isRefusal('ban')) && { banToken: false, none: false },
    isRefusal('cap') && likeMain(failed, job).cap,
    isRefusal('effort') && likeMain(failed, job).effort,
    isRefusal('roles') && { alternate: true },
    mayBeRefusal && persists && gated(failed),
  ]
}

export function changesAfter(failed: Failed, job: Job): Change[] {
  switch (failed.failure.kind) {
    case 'bad-reply':
      return afterBadReply(failed, job)
    case 'no-room':
      return afterNoRoom(failed, job)
    case 'too-large':
      return afterTooLarge(failed, job)
    case 'rejected':
      return afterRejection(failed, job)
    case 'denied':
      return [...towardsMain(failed, job), gated(failed)]
    case 'passing':
      return afterPassingFault(failed, job)
    case 'not-ours':
      return []
  }
}
