/** Turns dsh's summary request into a job. */
import { writeRecord } from '../../checkpoint/budget.ts'
import { factsOf } from '../../checkpoint/facts.ts'
import type { Facts } from '../../checkpoint/record.ts'
import { densityOf, hidesCachedTokens } from '../../host/main-requests.ts'
import type { Job, Target } from './job.ts'
import { Conversation } from '../../session/conversation.ts'
import type { Entry } from '../../session/entry.ts'
import { entriesOf, hasImages, instructionOf, toolResultsIn } from '../../session/messages.ts'
import { outputRoom, tokensOf } from '../../session/size.ts'
import type { Message, Request, Route } from '../../session/types.ts'
import { expectationOf } from '../../judge/expectation.ts'
import { rerouteTarget } from '../../options/reroute.ts'
import { forRoute, routeName } from '../../options/route.ts'
import { RECALL_TOOL } from '../../session/passages.ts'
import { supportsToolChoice } from '../tool-choice/detect.ts'
import { noneLosesCache } from '../tool-choice/none.ts'
import { describeModel, hasTool, type Session } from '../../host/types.ts'
import { conversationOf } from '../../host/log.ts'
import { guarded, type Mount } from '../../host/mount.ts'
import { pathsOf, recordBytesFor } from '../../host/record.ts'
import type { SessionState } from '../../dsh/sessions.ts'

/** dsh's preamble and tags around a checkpoint, and the price of our blocks, in its own measure. */
const FRAME_TOKENS = 112
/** dsh compares a checkpoint with the history by this, in any script. */
const DSH_CHARS_PER_TOKEN = 4
/** For the budgets, where the adapter does not know the window. */
export const ASSUMED_WINDOW_TOKENS = 32_768
const MIN_SUMMARY_TOKENS = 1024
/** Effort ids belong to each adapter, and their listed order is for display only. These are the known low ones. */
const LOW_EFFORTS = ['off', 'none', 'minimal', 'low']

async function rerouteOf({ host: { llm }, settings }: Mount, asked: Route): Promise<Route | undefined> {
  const typed = settings.reroute.get(routeName(asked))
  if (typed === undefined) return undefined
  const models = (await llm.listModels(asked.provider).catch(() => [])).map(({ id }) => id)
  return rerouteTarget(typed, asked, { providers: llm.listProviders().map(({ id }) => id), models })
}

/** dsh prunes tool results just before it asks, and the provider has cached them whole. */
function unpruned(request: Request, main: Request): Request {
  // A result with an image may have been changed to make the request acceptable.
  const results = main.messages.filter((message) => toolResultsIn(message).length > 0 && !hasImages(message))
  const byId = new Map(results.map((message) => [message.id, message]))
  return { ...request, messages: request.messages.map((message) => (message.id && byId.get(message.id)) || message) }
}

interface Context {
  mount: Mount
  request: Request
  session: Session | undefined
  state: SessionState
  conversation: Conversation
  density: number
}

async function targetOf(
  route: Route,
  { mount, request, session, state, conversation, density }: Context,
): Promise<Target> {
  const { host, settings, routes } = mount
  const { provider, model } = route
  const { context, defaultMaxTokens, reasoning } = await describeModel(host.llm, route)
  const hit = conversation.lastCacheHit(route)
  const isRoute = (other: Route | undefined): boolean => other?.provider === provider && other.model === model

  const last = state.gauge.on(route)
  const hidesCache = hidesCachedTokens(last)
  const cacheHits = hit !== undefined || hidesCache
  const whole = cacheHits && last ? unpruned(request, last.request) : request
  const fits = outputRoom(context?.contextWindow, tokensOf(whole) * density) >= MIN_SUMMARY_TOKENS
  // The effort is part of the cached prefix on some providers, and dsh's summarizer does not pass it on.
  const header = session?.requestHeader()?.config
  const main = isRoute(header) ? header : undefined
  const reasoningEffort = request.reasoningEffort ?? (cacheHits ? main?.reasoningEffort : undefined)

  const offered = LOW_EFFORTS.filter((id) => reasoning?.efforts.some((effort) => effort.id === id))
  const current = offered.indexOf(reasoningEffort ?? reasoning?.defaultEffort ?? '')
  const supported = supportsToolChoice(host.llm, route)
  const token = forRoute(settings.banToken, route)
  const observed = routes.recall(route)
  return {
    provider,
    model,
    strategy: forRoute(settings.strategy, route) ?? 'auto',
    windowTokens: context?.contextWindow,
    main: { maxTokens: main?.maxTokens ?? defaultMaxTokens ?? Infinity, effort: main?.reasoningEffort },
    lowerEfforts: current < 0 ? offered : offered.slice(0, current),
    supportsToolChoice: supported,
    cacheHits,
    hidesCachedTokens: hidesCache,
    noneLosesCache: observed.noneLosesCache || noneLosesCache(route, hit),
    cached: { ...(fits ? whole : request), ...(reasoningEffort !== undefined && { reasoningEffort }) },
    banToken: token === undefined ? undefined : { token, sent: host.llm.supportsLogitBias?.(provider, model) === true },
    lesson: observed.lesson,
    lastCure: observed.lastCure,
  }
}

/** Writes the record once on trial, so that a fault in it costs the record and not the summary. */
function factsFor({ host }: Mount, history: readonly Entry[], bytes: number): Promise<Facts | undefined> {
  return guarded(() => {
    const facts = factsOf(history, pathsOf(host))
    writeRecord(facts, { bytes })
    return facts
  })
}

export async function prepare(mount: Mount, request: Request, state: SessionState): Promise<Job> {
  const { host, settings } = mount
  const session = request.sessionId === undefined ? undefined : host.get('sessions')?.get(request.sessionId)
  const conversation = (await guarded(() => conversationOf(host, session))) ?? new Conversation([])
  const header = session?.requestHeader()?.config
  const last = state.gauge.on(header ?? request)
  const density = densityOf(last)
  const context: Context = { mount, request, session, state, conversation, density }
  const asked = await targetOf(request, context)
  const reroute = await rerouteOf(mount, request)
  const window = header ? (await describeModel(host.llm, header)).context?.contextWindow : asked.windowTokens

  const instruction = instructionOf(request)
  const replaced = request.messages.filter((message) => message !== instruction && message.role !== 'system')
  // Another engine may send the history as text of its own. Which part of the session that covers is not known.
  const visible = session?.deriveMessages() ?? replaced
  const visibleIds = new Set(visible.map(({ id }) => id))
  const isSessions = replaced.some(({ id }) => visibleIds.has(id))
  const history = conversation.historyOf(isSessions ? replaced : visible)
  const meter = host.get('tokenMeter')
  const priceOf = (message: Message): number =>
    meter?.estimateMessage(message) ?? tokensOf({ ...request, system: '', tools: [], messages: [message] })
  const replacedTokens = replaced.reduce((total, message) => total + priceOf(message), 0)

  const expectation = expectationOf(request)
  // An engine that asks for JSON parses the reply, so nothing may stand in it or beside it.
  const takesText = expectation.kind !== 'json'
  const recordBytes = recordBytesFor(host, request, window ?? ASSUMED_WINDOW_TOKENS)
  const { proved, isLastChance } = state.step
  return {
    request,
    expectation,
    targets: reroute && routeName(reroute) !== routeName(asked) ? [await targetOf(reroute, context), asked] : [asked],
    history,
    facts: settings.record && takesText ? await factsFor(mount, history, recordBytes) : undefined,
    recall:
      takesText && settings.recall && hasTool(host, host.get('agents')?.get(request.sessionId ?? ''), RECALL_TOOL),
    recordBytes,
    hasNews: !isSessions || replaced.flatMap(entriesOf).some(({ kind }) => kind !== 'checkpoint'),
    hasImages: replaced.some(hasImages),
    roomChars: isSessions ? (replacedTokens - FRAME_TOKENS) * DSH_CHARS_PER_TOKEN : Infinity,
    windowTokens: window ?? ASSUMED_WINDOW_TOKENS,
    density,
    occasion: state.compactions.running?.manual ? 'manual' : isLastChance ? 'last-chance' : 'pressure',
    overflow: proved && { error: proved, aboveTokens: last?.largestTokens ?? 0 },
    lastResort: settings.lastResort && takesText,
    toolResultMaxChars: settings.toolResultMaxChars,
    streak: state.compactions.streak,
  }
}
