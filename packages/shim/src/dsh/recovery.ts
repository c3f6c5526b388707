/** Runs around dsh's own answer to a failed main request: its retries, and its compaction after an overflow. */
import { turnEndedNotice } from '../chat/notices.ts'
import { PREFIX } from '../compaction/causes.ts'
import { OVERFLOW } from '../compaction/failure.ts'
import { isAnswered } from './collect.ts'
import { type Action, automaticEngine, llmError, type RequestError } from './host.ts'
import { guarded, type Mount } from './mount.ts'
import { shortenAtOverflow } from './shorten-step.ts'

type Next = () => Promise<Action>

/** Once dsh's retries are over, a request that may be too large is sent again if its test request is answered. */
async function inquire({ host, sessions }: Mount, error: RequestError, next: Next): Promise<Action> {
  const { agent, failure, retryPolicy, signal } = error
  const { inquiry } = sessions.of(agent.session.id)
  const action = await next()
  const dsh = action?.kind !== 'retry' ? 'gave-up' : retryPolicy?.mode === 'always' ? 'retries-for-ever' : 'retries'
  if (signal.aborted || !inquiry.needsTest(dsh)) return action
  const answered = await guarded(() => inquiry.test((request) => isAnswered(host.llm, request), failure))
  return answered ? { kind: 'retry' } : action
}

/** If the turn ends all the same, its error says why. Where no compaction could have helped, it is the provider's own. */
async function recover(mount: Mount, { agent, failure, signal }: RequestError, next: Next): Promise<Action> {
  const { inquiry, compactions } = mount.sessions.of(agent.session.id)
  if (await guarded(() => shortenAtOverflow(mount, agent, 'ahead'))) return { kind: 'retry' }
  const action = await inquiry.recover(next)
  if (action?.kind === 'retry' || signal.aborted) return action
  if (await guarded(() => shortenAtOverflow(mount, agent, 'failed'))) return { kind: 'retry' }
  if (inquiry.hopeless) return action
  const { code, message } = inquiry.proved ?? failure
  const explained = `${PREFIX}${turnEndedNotice(compactions.failed).join(' ')} (${code}: ${message})`
  throw await llmError(mount.host, { ...failure, message: explained })
}

export function aroundRecovery(mount: Mount, error: RequestError, next: Next): Promise<Action> {
  if (!automaticEngine(mount.host, error.agent)) return next()
  return error.failure.code === OVERFLOW ? recover(mount, error, next) : inquire(mount, error, next)
}
