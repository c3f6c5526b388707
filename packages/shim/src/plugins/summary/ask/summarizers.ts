/** The models that a compaction may ask, and what is known of each one's route. */
import type { Shared } from '../../../host/child.ts'
import type { Answered } from '../../../host/main-requests.ts'
import { agentOf, describeModel, pickedRoute } from '../../../host/services.ts'
import { guarded } from '../../../host/stderr.ts'
import type { Host, ModelInfo } from '../../../host/types.ts'
import { forRoute, rerouteTarget, routeName } from '../../../options/route.ts'
import type { Conversation } from '../../../session/conversation.ts'
import { imagesIn, toolResultsIn } from '../../../session/messages.ts'
import { fewestTokensOf, inputTokens, outputRoom, tokensOf } from '../../../session/size.ts'
import type { Message, Request, Route } from '../../../session/types.ts'
import type { Tester } from '../../overflow/test-request.ts'
import { chooseForm } from '../../tool-choice/index.ts'
import type { Summarizer } from '../job.ts'
import type { RouteMemory } from './route-memory.ts'

const MIN_SUMMARY_TOKENS = 1024
/** Effort ids belong to each adapter, and their listed order is for display only. These are the known low ones. */
const LOW_EFFORTS = ['off', 'none', 'minimal', 'low']
/** No tokenizer is this much thriftier than our lowest estimate. */
const MIN_COUNTED_SHARE = 0.3
const DEEPSEEK_ADAPTER_PROVIDERS = ['deepseek-official', 'deepseek-account']

export interface Sources {
  host: Host
  shared: Shared
  memory: RouteMemory
  tester: Tester
  conversation: Conversation
  /** Main requests will go on using the cache, so a server that reports none may still have one to lose. */
  isAhead: boolean
}

/** Some gateways report only the input that was not cached. */
function hidesCachedTokens(last: Answered | undefined): boolean {
  if (last?.usage === undefined) return false
  const counted = inputTokens(last.usage)
  return counted > 0 && counted < MIN_COUNTED_SHARE * fewestTokensOf(last.request)
}

/** dsh prunes tool results just before it asks, and the provider has cached them whole. */
function unpruned(request: Request, main: Request): Request {
  // A result with an image may have been changed to make the request acceptable.
  const results = main.messages.filter(
    (message) => message.id && toolResultsIn(message).length > 0 && imagesIn(message).length === 0,
  )
  const byId = new Map(results.map((message) => [message.id, message]))
  return { ...request, messages: request.messages.map((message) => byId.get(message.id) ?? message) }
}

/**
 * Whether the reasoning effort is known to be a part of the cached prefix.
 * @param reply - one of the route's. pi-ai notes in each which API it spoke.
 */
function cachesEffort({ provider }: Route, reply: Message | undefined): boolean {
  const noted = reply?.source?.replayState as { response?: { api?: string } } | undefined
  return DEEPSEEK_ADAPTER_PROVIDERS.includes(provider) || noted?.response?.api === 'anthropic-messages'
}

function effortsBelow(effort: string | undefined, { reasoning }: ModelInfo): string[] {
  const offered = LOW_EFFORTS.filter((id) => reasoning?.efforts.some((each) => each.id === id))
  const current = offered.indexOf(effort ?? reasoning?.defaultEffort ?? '')
  return current < 0 ? offered : offered.slice(0, current)
}

async function describe(route: Route, request: Request, sources: Sources): Promise<Summarizer> {
  const { host, shared, memory, conversation } = sources
  const { provider, model } = route
  const info = await describeModel(host, route)
  const windowTokens = info.context?.contextWindow
  const header = agentOf(host, request.sessionId)?.session.requestHeader()?.config
  const main = header !== undefined && routeName(header) === routeName(route) ? header : undefined
  const last = shared.mainRequests.lastAnswered(request.sessionId, route)
  const hit = conversation.lastCacheHit(route)
  const hidesCache = hidesCachedTokens(last)
  const hasCache = hit !== undefined || hidesCache || sources.isAhead

  let prefixRequest = request
  if (hasCache && last !== undefined) {
    const whole = unpruned(request, last.request)
    const tokens = tokensOf(whole) * shared.mainRequests.density(request.sessionId, route)
    if (outputRoom(windowTokens, tokens) >= MIN_SUMMARY_TOKENS) prefixRequest = whole
  }
  // dsh's summarizer leaves out the session's effort, which on most routes turns thinking off and so saves time.
  const strategy = forRoute(shared.settings.strategy, route) ?? 'auto'
  const needsEffort = sources.isAhead || strategy === 'cache-first' || (hasCache && cachesEffort(route, hit))
  if (needsEffort && main?.reasoningEffort !== undefined)
    prefixRequest = { reasoningEffort: main.reasoningEffort, ...prefixRequest }

  const token = forRoute(shared.settings.banToken, route)
  const isTokenSent = host.llm.supportsLogitBias?.(provider, model) === true
  return {
    provider,
    model,
    isReroute: false,
    strategy,
    windowTokens,
    main: { maxTokens: main?.maxTokens ?? info.defaultMaxTokens ?? Infinity, effort: main?.reasoningEffort },
    lowerEfforts: effortsBelow(prefixRequest.reasoningEffort, info),
    form: chooseForm(host.llm, { ...request, provider, model }, strategy, hasCache || strategy === 'cache-first'),
    hasCache,
    hidesCachedTokens: hidesCache,
    prefixRequest,
    banToken: token === undefined ? undefined : { token, isSent: isTokenSent },
    rememberedPlan: memory.planFor(route),
  }
}

async function rerouteOf(asked: Route, { host: { llm }, shared }: Sources): Promise<Route | undefined> {
  const typed = shared.settings.reroute.get(routeName(asked))
  if (typed === undefined) return undefined
  const models = await llm.listModels(asked.provider).catch(() => [])
  const known = { providers: llm.listProviders().map(({ id }) => id), models: models.map(({ id }) => id) }
  const target = rerouteTarget(typed, asked, known)
  return routeName(target) === routeName(asked) ? undefined : target
}

/** The session's own model, if it is the one to be asked. Another has no cache, and on the same server would evict it. */
export async function cachedSummarizerFor(request: Request, sources: Sources): Promise<Summarizer | undefined> {
  const main = agentOf(sources.host, request.sessionId)?.session.requestHeader()?.config
  if (main === undefined || routeName(main) !== routeName(request)) return undefined
  return (await rerouteOf(request, sources)) === undefined ? describe(request, request, sources) : undefined
}

/**
 * The reroute's target, the model that dsh asked, and then the one in the user's picker: dsh goes on asking the old
 * model until the new one has had a request.
 */
export async function* summarizersFor(request: Request, sources: Sources): AsyncIterable<Summarizer> {
  const reroute = await rerouteOf(request, sources)
  if (reroute !== undefined) yield { ...(await describe(reroute, request, sources)), isReroute: true }
  yield await describe(request, request, sources)

  const agent = agentOf(sources.host, request.sessionId)
  const picked = agent && (await guarded(() => pickedRoute(sources.host, agent)))
  if (picked !== undefined && routeName(picked) !== routeName(request)) yield await describe(picked, request, sources)
}
