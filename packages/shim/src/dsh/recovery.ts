/** Runs around dsh's own answer to a failed main request: its retries, and its compaction after an overflow. */
import { turnEndedNotice } from '../plugins/summary/notices.ts'
import { PREFIX } from '../plugins/summary/causes.ts'
import type { DshAction } from '../plugins/overflow/evidence.ts'
import { OVERFLOW } from '../plugins/summary/failure.ts'
import { type Action, automaticEngine, llmError, type RequestError } from '../host/types.ts'
import { guarded, type Mount } from '../host/mount.ts'
import { shortenAtOverflow } from '../plugins/overflow/shorten-step.ts'
import { testRoute } from '../host/test-route.ts'

type Next = () => Promise<Action>

const RETRY: Action = { kind: 'retry' }

function dshAction(action: Action, { retryPolicy }: RequestError): DshAction {
  if (action?.kind !== 'retry') return 'gives-up'
  return retryPolicy?.mode === 'always' ? 'retries-for-ever' : 'retries'
}

/** Where dsh's own retries leave the evidence of an overflow short, this sends the requests that are missing. */
async function gatherEvidence(mount: Mount, error: RequestError, next: Next): Promise<Action> {
  const { id } = error.agent.session
  const { evidence } = mount.sessions.of(id)
  const action = await next()
  const need = evidence.nextNeed(dshAction(action, error))
  if (need === undefined || error.signal.aborted) return action
  if (need === 'resend') return RETRY
  const wasAnswered = (await guarded(() => testRoute(mount, id, 'in-doubt'))) === true
  evidence.addTest(wasAnswered)
  return wasAnswered ? RETRY : action
}

/** If the turn ends all the same, its error says why. Where no compaction could have helped, it is the provider's own. */
async function recover(mount: Mount, { agent, failure, signal }: RequestError, next: Next): Promise<Action> {
  const { step, compactions } = mount.sessions.of(agent.session.id)
  if (await guarded(() => shortenAtOverflow(mount, agent, 'ahead'))) return RETRY
  step.wasRecovered = true
  step.isLastChance = true
  const action = await next().finally(() => {
    step.isLastChance = false
  })
  if (action?.kind === 'retry' || signal.aborted) return action
  if (await guarded(() => shortenAtOverflow(mount, agent, 'failed'))) return RETRY
  if (step.testAnswered === false) return action
  const { code, message } = step.proved ?? failure
  const explained = `${PREFIX}${turnEndedNotice(compactions.failed).join(' ')} (${code}: ${message})`
  throw await llmError(mount.host, { ...failure, message: explained })
}

export function aroundRecovery(mount: Mount, error: RequestError, next: Next): Promise<Action> {
  if (!automaticEngine(mount.host, error.agent)) return next()
  return error.failure.code === OVERFLOW ? recover(mount, error, next) : gatherEvidence(mount, error, next)
}
