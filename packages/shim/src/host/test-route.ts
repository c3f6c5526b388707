/** Sends the test request for a step that has failed. */
import { testRequest, withShortResults } from '../session/test-request.ts'
import { tokensOf } from '../session/size.ts'
import { isAnswered } from '../plugins/summary/send.ts'
import { describeModel } from './types.ts'
import type { Mount } from './mount.ts'

/** A test request this much over all that the route has answered may itself be refused for its size. */
const TESTABLE_GROWTH = 1.25

/**
 * Whether the route answers what a compaction would leave. Undefined where there is no test request.
 * @param overflow - whether the overflow is known, or still in doubt.
 */
export async function testRoute(
  { host, sessions }: Mount,
  sessionId: string | undefined,
  overflow: 'known' | 'in-doubt',
): Promise<boolean | undefined> {
  const { step, gauge, compactions } = sessions.of(sessionId)
  if (step.request === undefined || step.testAnswered !== undefined) return step.testAnswered
  const last = gauge.on(step.request)
  const window = (await describeModel(host.llm, step.request)).context?.contextWindow ?? Infinity
  const maxTokens = last === undefined ? window : TESTABLE_GROWTH * last.largestTokens
  const request = testRequest(overflow === 'known' ? withShortResults(step.request) : step.request, maxTokens)
  if (request === undefined) return undefined
  step.testAnswered = await isAnswered(host.llm, request)
  if (step.testAnswered) compactions.addDropped(tokensOf(request))
  return step.testAnswered
}
