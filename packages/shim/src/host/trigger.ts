/** At how many tokens a compaction starts. Pure, so that `status` and the running shim give one answer. */
import { RESERVED_TOKENS } from '../session/size.ts'
import type { Route } from '../session/types.ts'

export interface Policy {
  thresholdRatio?: number
  /** From 0.2.1 on. */
  headroomTokens?: number
  retainRatio?: number
  retainTokens?: number
}

export interface EnginePolicy extends Policy {
  modelPolicies?: readonly (Policy & Route)[]
}

export interface Start {
  tokens: number
  /** `shim`: dsh's own trigger cannot fire. */
  by: 'dsh' | 'shim'
  retainTokens: number
}

/** A model's own entry outranks the engine's settings. Its two ways of sizing the tail count as one setting. */
export function policyFor(engine: EnginePolicy, { provider, model }: Route): Policy {
  const own = engine.modelPolicies?.find((policy) => policy.provider === provider && policy.model === model)
  const { retainRatio, retainTokens } = (own?.retainRatio ?? own?.retainTokens) === undefined ? engine : (own ?? {})
  return { ...engine, ...own, retainRatio, retainTokens }
}

/** An earlier start wastes most of the window, and compacts over twice as often. */
export function isTimely(startTokens: number | undefined, windowTokens: number): boolean {
  return startTokens !== undefined && startTokens >= Math.floor(windowTokens / 2)
}

/** Undefined for the policy of another engine than dsh's. */
export function compactionStart(policy: Policy, windowTokens: number, outputCap?: number): Start | undefined {
  const { thresholdRatio, headroomTokens, retainRatio = 0, retainTokens } = policy
  if (thresholdRatio === undefined) return undefined

  // Releases with a headroom also set the model's output cap aside. On a small window that leaves nothing.
  const budget = windowTokens - (headroomTokens === undefined ? 0 : (outputCap ?? 0))
  const byRatio = Math.floor(windowTokens * thresholdRatio)
  const dsh = {
    tokens: Math.min(byRatio, budget - (headroomTokens ?? 0)),
    retainTokens: retainTokens ?? Math.floor(budget * retainRatio),
  }
  // dsh gives up when the tail that it would keep is no smaller than the trigger.
  if (dsh.tokens > Math.max(0, dsh.retainTokens)) return { ...dsh, by: 'dsh' }

  const free = RESERVED_TOKENS + Math.min(outputCap ?? Infinity, Math.floor(windowTokens / 8))
  const tokens = Math.max(0, Math.min(byRatio, windowTokens - free))
  return { tokens, by: 'shim', retainTokens: retainTokens ?? windowTokens * retainRatio }
}
