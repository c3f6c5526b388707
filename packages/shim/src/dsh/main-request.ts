/** Watches the requests of the task itself: what the provider has cached, how it counts, and when the window is full. */
import { cutByWindow } from '../compaction/evidence.ts'
import { OVERFLOW } from '../compaction/failure.ts'
import type { Ending } from '../compaction/gauge.ts'
import type { Chunk, Request, Usage } from '../conversation/types.ts'
import { automaticEngine, describeModel } from './host.ts'
import { guarded, type Mount } from './mount.ts'

/** The agent loop freezes its requests and gives them no purpose. */
export function isMainRequest(request: Request): boolean {
  return request.purpose === undefined && request.sessionId !== undefined && Object.isFrozen(request)
}

/** The end of a reply as dsh gets it. An overflow that dsh would not recognize has dsh's code, so that it compacts. */
async function endOf(mount: Mount, request: Request, reported: Ending): Promise<Ending> {
  const { host, sessions } = mount
  const { gauge, inquiry } = sessions.of(request.sessionId)
  const window = (await describeModel(host.llm, request)).context?.contextWindow ?? Infinity
  const { finish, usage } = gauge.credible(request, reported, window)
  const compacts = automaticEngine(host, host.get('agents')?.get(request.sessionId ?? '')) !== undefined

  const { kind, failure } = finish
  const overflowed =
    kind === 'max-tokens'
      ? cutByWindow(request, usage, window) && inquiry.cutShort(request, usage, window)
      : kind === 'error' && failure && inquiry.failed(request, failure, gauge.on(request), window)
  if (overflowed && compacts) {
    if (failure) gauge.overflowed(request)
    const message = 'the window has no room left for a reply'
    return { finish: { kind: 'error', failure: { message, ...failure, code: OVERFLOW } }, usage }
  }
  if (failure === undefined) gauge.answered(request, reported.usage, window)
  return { finish, usage }
}

/** Usage is held back until the finish, which comes right behind it. */
export async function* watchMain(mount: Mount, request: Request, stream: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
  let reported: Usage | undefined
  for await (const chunk of stream) {
    if (chunk.type === 'usage') reported = chunk.usage
    else if (chunk.type !== 'finish') yield chunk
    else {
      const ending: Ending = { finish: chunk.reason, usage: reported }
      const { finish: reason, usage } = (await guarded(() => endOf(mount, request, ending))) ?? ending
      reported = undefined
      if (usage) yield { type: 'usage', usage }
      yield { ...chunk, reason }
    }
  }
  if (reported) yield { type: 'usage', usage: reported }
}
