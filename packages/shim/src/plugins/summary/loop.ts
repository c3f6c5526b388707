/** One compaction: ask until a summary comes, or until asking is of no more use. */
import { isDeepStrictEqual } from 'node:util'
import { modelFreeCheckpoint, withRecord } from '../../checkpoint/assemble.ts'
import { tokensOf } from '../../session/size.ts'
import type { Block, Request, Route } from '../../session/types.ts'
import { inputTokens } from '../../session/usage.ts'
import type { StreamedReply } from './assembler.ts'
import { assess } from './assess.ts'
import { causeOf } from './causes.ts'
import { withoutFalseOverflow } from './failure.ts'
import type { Attempt, Job } from './job.ts'
import { nextAttempt } from './next-attempt.ts'
import { buildRequest } from './request.ts'

/** Resolves to the request as it left, after other plugins had seen it, and its reply. */
export type Send = (request: Request, waitMs: number) => Promise<{ sent: Request; reply: StreamedReply }>

/** The loop's ways to the outside. */
export interface Outside {
  send: Send
  /** Whether the route would answer the task's next request after a checkpoint. Undefined if that cannot be tried. */
  canGoOn(): Promise<boolean | undefined>
  waiting(attempts: readonly Attempt[], waitMs: number): void
}

/** What happened, as data. */
export type Report = { attempts: Attempt[] } & (
  | { outcome: 'summary'; checkpoint: Block[]; author: Route }
  | { outcome: 'model-free'; checkpoint: Block[] }
  | { outcome: 'failed' }
)

/** A plugin that only rewords the instruction changes nothing that a route is known by. */
const essenceOf = ({ provider, model, tools, messages }: Request): unknown => [
  provider,
  model,
  tools,
  messages.slice(0, -1),
]

export async function compact(job: Job, { send, canGoOn, waiting }: Outside): Promise<Report> {
  const attempts: Attempt[] = []
  for (;;) {
    const next = nextAttempt(job, attempts)
    if (next === 'give-up') return { outcome: 'failed', attempts }
    if (next === 'model-free') {
      const checkpoint = modelFreeCheckpoint(job, causeOf(attempts).reason)
      const helps = checkpoint && ((await canGoOn()) ?? attempts.some(({ failure }) => !failure?.error))
      return helps ? { outcome: 'model-free', checkpoint, attempts } : { outcome: 'failed', attempts }
    }

    const { target, plan, waitMs } = next
    const built = buildRequest(job, target, plan)
    if (waitMs > 0) waiting(attempts, waitMs)
    const startedAt = Date.now()
    const { sent, reply: reported } = await send(built, waitMs)
    const finish = withoutFalseOverflow(reported.finish, sent, reported.usage, target.windowTokens ?? Infinity)
    const reply = { ...reported, finish }
    const { summary, failure } = assess({ target, built, sent, reply }, job)
    const altered = !isDeepStrictEqual(essenceOf(built), essenceOf(sent))
    const tookMs = Math.max(waitMs, Date.now() - startedAt)
    attempts.push({
      target,
      plan,
      request: built,
      tokens: tokensOf(built),
      usage: reply.usage,
      wasDropped: reply.content.length > 0 && !(reply.usage && inputTokens(reply.usage)),
      tookMs,
      altered,
      failure,
    })
    if (summary) return { outcome: 'summary', checkpoint: withRecord(summary, job), author: sent, attempts }
  }
}
