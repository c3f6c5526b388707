/** The reply that dsh gets to its summary request. */
import { type Material, withRecord } from '../../checkpoint/assemble.ts'
import { PREFIX } from '../../host/stderr.ts'
import { expectationOf } from '../../judge/expectation.ts'
import { judge } from '../../judge/index.ts'
import { totalUsage } from '../../session/size.ts'
import type { Chunk, Finish, Request } from '../../session/types.ts'
import { ReplyAssembler, type StreamedReply } from './ask/assembler.ts'
import { CAUSES } from './causes.ts'
import type { Attempt, Report } from './job.ts'
import { loggedError } from './tell/logged-error.ts'

export function refusal(message: string): StreamedReply {
  return { content: [], finish: { kind: 'error', failure: { code: 'NO_SUMMARY', message } } }
}

/** A failure that no other request would have avoided goes to dsh as it came, so that dsh's own recovery runs. */
function failedFinish(attempts: readonly Attempt[]): Finish {
  const { kind = '', error } = attempts.at(-1)?.failure ?? {}
  if (error === undefined || !['not-ours', 'denied', 'passing'].includes(kind))
    return refusal(loggedError(attempts, false)).finish
  return { kind: error.code === 'ABORTED' ? 'aborted' : 'error', failure: error }
}

export function replyFor(report: Report, material: Material): StreamedReply {
  const usage = totalUsage(report.attempts.map((attempt) => attempt.usage))
  if (report.outcome === 'failed') return { content: [], usage, finish: failedFinish(report.attempts) }
  const content = report.outcome === 'summary' ? withRecord(report.summary, material) : report.checkpoint
  return { content, usage, finish: { kind: 'stop' } }
}

/** After a fault in the shim's own code, dsh's request goes as it is. Its reply is judged all the same. */
export async function judgedOnly(request: Request, stream: AsyncIterable<Chunk>): Promise<StreamedReply> {
  const assembler = new ReplyAssembler(request.maxTokens)
  for await (const chunk of stream) assembler.push(chunk)
  const { reply } = assembler
  if (reply.finish.failure !== undefined) return reply
  const verdict = judge(reply, expectationOf(request))
  if (verdict.ok) return { ...reply, content: verdict.content }
  return refusal(`${PREFIX}the history is kept, because ${CAUSES[verdict.cause].reason}.`)
}
