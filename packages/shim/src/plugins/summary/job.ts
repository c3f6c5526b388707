/** One compaction, prepared: all that the loop needs to know, as plain data. */
import type { Material } from '../../checkpoint/assemble.ts'
import type { LlmFailure, Request, Route, Usage } from '../../session/types.ts'
import type { Expectation } from '../../judge/expectation.ts'
import type { Strategy } from '../../options/config.ts'
import type { Failure } from './failure.ts'

/** How one request differs from dsh's own. */
export interface Plan {
  /** `cached` is the last main request's own prefix. `gated` has no tools, and the history as text. */
  form: 'cached' | 'gated'
  /** With `toolChoice: 'none'`. For the cached form only. */
  none?: boolean
  banToken?: boolean
  /** Added to the instruction, which leaves the prefix intact. */
  correction?: 'text-only' | 'brief' | 'last'
  maxTokens?: number
  effort?: string
  /** No two user messages in a row. */
  alternate?: boolean
  noImages?: boolean
  /** The size to fit. For the gated form only: a cut in a cached request would break its prefix. */
  maxInputTokens?: number
}

/** A change that helped after a class of failure. */
export interface Cure {
  after: Failure['kind']
  change: Partial<Plan>
}

/** A model that can be asked, and what is known of its route. */
export interface Target extends Route {
  strategy: Strategy
  windowTokens: number | undefined
  /** Of its main requests, which are a form that works. The cap is infinite where they have none. */
  main: { maxTokens: number; effort: string | undefined }
  /** The model's low reasoning efforts, lowest first, up to the one at which it would run. */
  lowerEfforts: string[]
  supportsToolChoice: boolean
  /** The provider has reported cache hits for this session. */
  cacheHits: boolean
  /** Its counts leave the cached tokens out, which shows hits as well. */
  hidesCachedTokens: boolean
  noneLosesCache: boolean
  /** The last main request, where the provider has it cached: dsh's request with that prefix and effort. */
  cached: Request
  banToken: { token: string; sent: boolean } | undefined
  /** What worked on this route before. */
  lesson: Partial<Plan>
  lastCure: Cure | undefined
}

/** Where this session's compactions stand, since its last summary. */
export interface Streak {
  /** Failed tries, passing faults aside, and the attempts of the last one. */
  tries: number
  attempts: readonly Attempt[]
  /** Passing faults in a row. */
  faults: number
}

export interface Job extends Material {
  /** As dsh made it. */
  request: Request
  expectation: Expectation
  /** The reroute's target, if there is one, then the model that dsh asked for. */
  targets: [Target, ...Target[]]
  /** The request holds more than an earlier checkpoint. */
  hasNews: boolean
  hasImages: boolean
  /** The provider's count of this session's tokens over our estimate, and at least 1. */
  density: number
  /** `last-chance`: the task ends unless this compaction succeeds. */
  occasion: 'pressure' | 'manual' | 'last-chance'
  /** The error that has just proved to be an overflow, and the size above which the same error means the same. */
  overflow: { error: LlmFailure; aboveTokens: number } | undefined
  lastResort: boolean
  toolResultMaxChars: number
  streak: Streak
}

export interface Attempt {
  target: Target
  plan: Plan
  request: Request
  /** Our estimate of its size. */
  tokens: number
  usage: Usage | undefined
  /** A reply began, and no count of its cost came. */
  wasDropped: boolean
  /** With the wait before it. */
  tookMs: number
  /** Another plugin changed its tools, history or model, so it says nothing of the route. */
  altered: boolean
  /** Absent for the attempt that gave the summary. */
  failure?: Failure
}

/** Our estimate of the input that was paid for and that no reported usage holds. */
export function droppedTokensIn(attempts: readonly Attempt[]): number {
  return attempts.reduce((total, { wasDropped, tokens }) => total + (wasDropped ? tokens : 0), 0)
}
