/** One compaction, prepared: all that the loop needs to know, as plain data. */
import type { Material } from '../checkpoint/assemble.ts'
import type { Request, Route, Usage } from '../conversation/types.ts'
import type { Expectation } from '../judge/expectation.ts'
import type { Strategy } from '../options/config.ts'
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

/** A model that can be asked, and what is known of its route. */
export interface Target extends Route {
  strategy: Strategy
  windowTokens: number | undefined
  /** The output cap that is configured for the model. */
  ownCap: number | undefined
  /** The model's low reasoning efforts, lowest first, up to the one at which it would run. */
  lowerEfforts: string[]
  supportsToolChoice: boolean
  /** The provider has reported cache hits for this session. */
  cacheHits: boolean
  noneLosesCache: boolean
  /** The last main request, where the provider has it cached: dsh's request with that prefix and effort. */
  cached: Request
  banToken: { token: string; sent: boolean } | undefined
  /** What worked on this route before. */
  lesson: Partial<Plan>
}

/** Where this session's compactions stand, since its last summary. */
export interface Streak {
  /** What ended the last try, passing faults aside. */
  failure?: Failure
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
  /** The provider's count of this session's tokens over our estimate. */
  density: number
  /** `last-chance`: the task ends unless this compaction succeeds. */
  occasion: 'pressure' | 'manual' | 'last-chance'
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
  /** Another plugin changed its tools, history or model, so it says nothing of the route. */
  altered: boolean
  /** Absent for the attempt that gave the summary. */
  failure?: Failure
}
