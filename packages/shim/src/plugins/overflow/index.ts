/** Watches the requests of the task itself: what the provider has cached, and when the window is full. */
import { overflowNotice } from '../../chat/progress.ts'
import { cutByWindow, USELESS_REPLY_TOKENS } from './cut-short.ts'
import { OVERFLOW, withoutFalseOverflow } from '../summary/failure.ts'
import { densityOf } from '../../host/main-requests.ts'
import { tokensOf } from '../../session/size.ts'
import type { Chunk, Finish, LlmFailure, Request, Usage } from '../../session/types.ts'
import { announce } from '../../host/chat.ts'
import { isOutput } from '../summary/send.ts'
import { automaticEngine, describeModel } from '../../host/types.ts'
import { guarded, type Mount } from '../../host/mount.ts'

interface Ending {
  finish: Finish
  usage: Usage | undefined
  hadOutput: boolean
}

/** The agent loop freezes its requests and gives them no purpose. */
export function isMainRequest(request: Request): boolean {
  return request.purpose === undefined && request.sessionId !== undefined && Object.isFrozen(request)
}

function provesOverflow(mount: Mount, request: Request, failure: LlmFailure, hadOutput: boolean): boolean {
  const { gauge, evidence, step } = mount.sessions.of(request.sessionId)
  const last = gauge.on(request)
  const tokens = tokensOf(request)
  const answeredTokens = last?.largestTokens ?? 0
  if (!evidence.addRefusal({ failure, tokens, hadOutput, isLargestYet: tokens > answeredTokens })) return false
  const density = densityOf(last)
  const notice = overflowNotice(request, failure, { refused: tokens * density, answered: answeredTokens * density })
  announce(mount, request.sessionId, 'overflow', notice)
  step.proved = failure
  gauge.overflowed(request)
  return true
}

/** An overflow that dsh would not recognize gets dsh's code, so that it compacts. */
async function finishFor(mount: Mount, request: Request, ending: Ending): Promise<Finish> {
  const { host, sessions } = mount
  const { gauge, evidence, step } = sessions.of(request.sessionId)
  const { usage, hadOutput } = ending
  const window = (await describeModel(host.llm, request)).context?.contextWindow ?? Infinity
  const finish = withoutFalseOverflow(ending.finish, request, usage, window)
  const compacts = automaticEngine(host, host.get('agents')?.get(request.sessionId ?? '')) !== undefined

  const { failure } = finish
  if (failure !== undefined) {
    step.request = request
    if (finish.kind !== 'error' || failure.code === OVERFLOW || !compacts) return finish
    return provesOverflow(mount, request, failure, hadOutput)
      ? { kind: 'error', failure: { ...failure, code: OVERFLOW } }
      : finish
  }
  // Where a compaction has not helped, a cut reply stands, unless it is of no use.
  const stands = step.wasRecovered && (usage?.outputTokens ?? 0) >= USELESS_REPLY_TOKENS
  if (finish.kind === 'max-tokens' && compacts && !stands && cutByWindow(request, usage, window)) {
    step.request = request
    return { kind: 'error', failure: { code: OVERFLOW, message: 'the window has no room left for a reply' } }
  }
  gauge.answered(request, usage)
  evidence.addAnswer(tokensOf(request))
  return finish
}

export async function* watchMain(mount: Mount, request: Request, stream: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
  let usage: Usage | undefined
  let hadOutput = false
  for await (const chunk of stream) {
    if (chunk.type === 'usage') usage = chunk.usage
    if (isOutput(chunk)) hadOutput = true
    if (chunk.type !== 'finish') {
      yield chunk
      continue
    }
    const reason = await guarded(() => finishFor(mount, request, { finish: chunk.reason, usage, hadOutput }))
    yield { ...chunk, reason: reason ?? chunk.reason }
  }
}
