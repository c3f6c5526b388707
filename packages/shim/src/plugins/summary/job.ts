/** One compaction as plain data: all that the loop needs to know, and what came of it. */
import type { Material } from '../../checkpoint/assemble.ts'
import type { Expectation } from '../../judge/expectation.ts'
import type { Strategy } from '../../options/config.ts'
import type { Block, LlmFailure, Request, Route, Usage } from '../../session/types.ts'
import type { Form } from '../tool-choice/index.ts'
import type { Failure } from './failure.ts'

/** How one request differs from dsh's own. The empty plan is dsh's request, on the prefix that the provider has cached. */
export interface Plan {
  /** No tools, and the history as text. */
  gated?: boolean
  /** With `toolChoice: 'none'`. A gated request has no use for it. */
  none?: boolean
  banToken?: boolean
  /** Added to the instruction, which leaves the prefix intact. */
  reminder?: 'text-only' | 'brief' | 'last'
  /** Infinite for no cap. */
  maxTokens?: number
  effort?: string
  noImages?: boolean
  /** The size to fit, for a gated request. */
  maxInputTokens?: number
}

/** A model that can be asked, and what is known of its route. */
export interface Summarizer extends Route {
  isReroute: boolean
  strategy: Strategy
  windowTokens: number | undefined
  /** The settings of the main requests, which the route is known to take. */
  main: { maxTokens: number; effort: string | undefined }
  /** The model's low reasoning efforts, lowest first, up to the one at which it would run. */
  lowerEfforts: string[]
  /** Of the first request, unless another plan is remembered. */
  form: Form
  /** The provider has reported cache hits for this session. */
  hasCache: boolean
  /** The provider's counts leave the cached tokens out, which shows hits as well. */
  hidesCachedTokens: boolean
  /** dsh's request, with the prefix and the effort that the provider has cached. */
  prefixRequest: Request
  banToken: { token: string; isSent: boolean } | undefined
  /** What worked on this route before, if it is to go first. */
  rememberedPlan: Plan | undefined
}

/** What has failed in a session since its last summary. */
export interface Streak {
  /** Failed compactions, those that only met a passing fault aside, and the attempts of the last one. */
  tries: number
  attempts: readonly Attempt[]
  /** Passing faults in a row. */
  faults: number
}

/** `ahead` is before dsh has asked. At `last-chance`, the task ends unless the compaction succeeds. */
export type Occasion = 'ahead' | 'pressure' | 'manual' | 'last-chance'

export interface Job {
  request: Request
  expectation: Expectation
  material: Material
  /** Added to the instruction in every attempt. */
  wordLimit: string | undefined
  occasion: Occasion
  /** At the last chance, the error with which the main request was refused for its size. */
  overflow: LlmFailure | undefined
  lastResort: boolean
  toolResultMaxChars: number
  streak: Streak
}

export interface Attempt {
  summarizer: Summarizer
  plan: Plan
  request: Request
  /** Where it went in the end, which another plugin may have changed. */
  author: Route
  usage: Usage | undefined
  /** The wait before it, and the time that it took after that. */
  waitMs: number
  tookMs: number
  /** An attempt has either a summary or a failure. */
  summary?: Block[]
  failure?: Failure
}

export type Report = { attempts: Attempt[] } & (
  | { outcome: 'summary'; summary: Block[]; author: Route }
  | { outcome: 'model-free'; checkpoint: Block[] }
  | { outcome: 'failed' }
)

export type SummaryReport = Report & { outcome: 'summary' }

/** A summary that is being written before dsh asks for it. */
export interface Preparing {
  admits(request: Request): boolean
  onSummary(report: SummaryReport): void
}

export interface WrittenAhead {
  /** Undefined unless the request was made ahead of time. */
  preparing(request: Request): Preparing | undefined
  /** The prepared summary that covers a request, once it is written. */
  take(request: Request): Promise<SummaryReport | undefined>
}
