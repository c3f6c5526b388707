/** Where compaction starts for a model, in tokens, and a policy that makes it start in good time. */
import { compactionStart, isTimely, type Policy, type Start } from '../../../shim/src/internal.ts'
import type { Model } from './models-probe.ts'

export type SizedModel = Model & { contextWindow: number }

const USUAL_RATIO = 0.8
const USUAL_RETAIN_RATIO = 0.16
/** The cap on a summary in releases that have no headroom. */
const SUMMARY_TOKENS = 8192

/** Undefined where it is not `by` who starts it. */
export function startBy(by: Start['by'], policy: Policy, model: SizedModel): number | undefined {
  const start = compactionStart(policy, model.contextWindow, model.outputCap)
  return start?.by === by ? start.tokens : undefined
}

/** The most output that leaves room for a timely start. */
export function largestUsefulCap({ contextWindow }: SizedModel): number {
  return Math.floor(contextWindow / 4)
}

/** The fields of a `modelPolicies` entry that start compaction as near the usual point as the output cap allows. */
export function timelyPolicy(policy: Policy, model: SizedModel): Policy & { maxTokens?: number } {
  const { contextWindow, outputCap } = model
  const headroomTokens = Math.min(SUMMARY_TOKENS, Math.floor(contextWindow / 8))
  // Left alone, the summary's cap would shrink with the headroom.
  const maxTokens = Math.min(SUMMARY_TOKENS, outputCap ?? SUMMARY_TOKENS)
  const room = policy.headroomTokens === undefined ? {} : { headroomTokens, maxTokens }
  const capped = { ...model, outputCap: Math.min(outputCap ?? 0, largestUsefulCap(model)) }
  if (isTimely(startBy('dsh', { ...policy, ...room }, capped), contextWindow)) return room
  return { ...room, thresholdRatio: USUAL_RATIO, retainRatio: USUAL_RETAIN_RATIO }
}
