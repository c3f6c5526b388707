/**
 * Watches the requests of the task itself. They show what the provider has cached, and when the window is full in a
 * way that dsh does not recognize.
 */
import { turnEndedNotice } from '../chat/notices.ts'
import { PREFIX } from '../compaction/causes.ts'
import { classify } from '../compaction/failure.ts'
import { outputRoom, RESERVED_TOKENS, tokensOf } from '../conversation/size.ts'
import type { Chunk, Finish, LlmFailure, Request, Usage } from '../conversation/types.ts'
import { inputTokens } from '../conversation/usage.ts'
import { routeName } from '../options/route.ts'
import { type Agent, automaticEngine, llmError } from './host.ts'
import { guarded, type Mount } from './mount.ts'
import { describeModel } from './prepare.ts'
import type { SessionState } from './sessions.ts'

const OVERFLOW = 'CONTEXT_WINDOW_EXCEEDED'
const STUMP_TOKENS = 50

/** The agent loop freezes its requests and gives them no purpose. */
export function isMainRequest(request: Request): boolean {
  return request.purpose === undefined && request.sessionId !== undefined && Object.isFrozen(request)
}

interface Ended {
  request: Request
  finish: Finish
  usage: Usage | undefined
  /** Our estimate, scaled to the provider's count. */
  tokens: number
  windowTokens: number
  /** It is larger than the last one that was answered. */
  grew: boolean
}

/** The reply was cut off early because the window is full. No overflow error would ever come. */
function ranOutOfRoom({ request, finish, usage, tokens, windowTokens }: Ended): boolean {
  const written = usage?.outputTokens ?? 0
  const input = Math.max(tokens, usage ? inputTokens(usage) : 0)
  return (
    finish.kind === 'max-tokens' &&
    written < Math.min(RESERVED_TOKENS, 0.9 * (request.maxTokens ?? Infinity)) &&
    written >= outputRoom(windowTokens, 1.1 * input)
  )
}

/** A needless compaction costs detail and a missed one costs the task, so a refusal that may be about size counts. */
function refusedForSize({ request, finish, tokens, windowTokens, grew }: Ended): boolean {
  if (finish.kind !== 'error' || finish.failure === undefined) return false
  const { kind, status, suspect, excerpt } = classify(finish.failure, { tokens, maxTokens: request.maxTokens })
  if (kind === 'too-large') return status === 413 || status === 429 || grew || tokens > windowTokens / 2
  if (kind !== 'rejected' || !grew) return false
  const unreadable = /no body|request failed|(?![ -~])\p{L}/iu.test(excerpt) || !/\p{L}/u.test(excerpt)
  return tokens > windowTokens * (unreadable || suspect === 'cap' ? 0.5 : 0.9)
}

function remember(state: SessionState, request: Request, tokens: number, usage: Usage | undefined): void {
  const sameRoute = state.lastMain && routeName(state.lastMain.request) === routeName(request)
  // The highest ratio, because a server that silently drops input reports too little.
  const density = Math.max(sameRoute ? (state.density ?? 0) : 0, usage ? inputTokens(usage) / tokens : 0)
  Object.assign(state, { lastMain: { request, tokens, at: Date.now() }, density: density || undefined, recoded: false })
}

/** Gives such an ending dsh's own code for an overflow, for which dsh compacts and asks again, once. */
async function finishFor(mount: Mount, request: Request, finish: Finish, usage: Usage | undefined): Promise<Finish> {
  const { host, sessions } = mount
  const state = sessions.of(request.sessionId)
  const estimate = tokensOf(request)
  const mayBeFull = finish.kind === 'max-tokens' || finish.kind === 'error'
  // Where compacting did not help, the reply stands as it came. A stump is worth less than an error that says why.
  const isStump = finish.kind === 'max-tokens' && (usage?.outputTokens ?? 0) < STUMP_TOKENS
  if (mayBeFull && (!state.recoded || isStump) && finish.failure?.code !== OVERFLOW) {
    const ended: Ended = {
      request,
      finish,
      usage,
      tokens: estimate * Math.max(1, state.density ?? 1),
      windowTokens: (await describeModel(host.llm, request)).context?.contextWindow ?? Infinity,
      grew: estimate > (state.lastMain?.tokens ?? 0) && request.messages.some(({ role }) => role === 'assistant'),
    }
    const agent = host.get('agents')?.get(request.sessionId ?? '')
    if ((ranOutOfRoom(ended) || refusedForSize(ended)) && automaticEngine(host, agent)) {
      state.recoded = true
      const message = 'the window has no room left for a reply'
      return { kind: 'error', failure: { message, ...finish.failure, code: OVERFLOW } }
    }
  }
  if (finish.failure === undefined) remember(state, request, estimate, usage)
  return finish
}

export async function* watchMain(mount: Mount, request: Request, stream: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
  let usage: Usage | undefined
  for await (const chunk of stream) {
    if (chunk.type === 'usage') usage = chunk.usage
    if (chunk.type !== 'finish') yield chunk
    else
      yield { ...chunk, reason: (await guarded(() => finishFor(mount, request, chunk.reason, usage))) ?? chunk.reason }
  }
}

/**
 * Runs around dsh's overflow recovery. A compaction inside it is the task's last chance, and if the turn ends all the
 * same, its error says why.
 */
export async function aroundRecovery<Action extends { kind: string } | undefined>(
  mount: Mount,
  { agent, failure, signal }: { agent: Agent; failure: LlmFailure; signal: AbortSignal },
  next: () => Promise<Action>,
): Promise<Action> {
  if (failure.code !== OVERFLOW) return next()
  const state = mount.sessions.of(agent.session.id)
  const overflow: SessionState['overflow'] = (state.overflow = {})
  const action = await Promise.resolve(next()).finally(() => (state.overflow = undefined))
  if (action?.kind === 'retry' || signal.aborted || !automaticEngine(mount.host, agent)) return action
  const message = `${PREFIX}${turnEndedNotice(overflow.failed).join(' ')} (${failure.code}: ${failure.message})`
  throw await llmError(mount.host, { ...failure, message })
}
