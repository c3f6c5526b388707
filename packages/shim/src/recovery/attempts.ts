/** Asks for a summary until one comes, within a bound. */
import { isDeepStrictEqual } from 'node:util'
import { expectationOf } from '../checkpoint/judge/expectation.ts'
import type { StreamedReply } from '../reply/assembler.ts'
import { collectReply } from '../reply/collect.ts'
import { buildRequest, type Form, type Plan } from '../request/build.ts'
import type { Llm, Request } from '../dsh/types.ts'
import { assess, type Outcome, type Setback } from './assess.ts'
import { lowerEffort } from './effort.ts'
import { nextPlan, type Situation } from './next-plan.ts'

export const MAX_REQUESTS = 4
/** Bounds the search for a request that differs from every earlier one. */
const MAX_PLANS_PER_REQUEST = 8

export interface Attempt {
  plan: Plan
  request: Request
  reply: StreamedReply
  outcome: Outcome
}

export interface Campaign {
  first: Plan
  maxRequests: number
  toolResultMaxChars: number
  /** The strategy allows no warm request. */
  gateOnly: boolean
}

export interface CampaignResult {
  attempts: Attempt[]
  last: Attempt
  /** The plan that would have come next, had the bound allowed it. */
  untried?: Plan
}

export const setbackOf = ({ outcome }: Attempt): Setback | undefined =>
  outcome.kind === 'setback' ? outcome.setback : undefined

/** A refusal counts against the form only if the shim had added nothing else that could explain it. */
export function refusedForms(attempts: readonly Attempt[]): Form[] {
  return attempts.flatMap((attempt) => {
    const { form, maxTokens, banToken, reasoningEffort } = attempt.plan
    const addedNothing = (maxTokens ?? banToken ?? reasoningEffort) === undefined
    return addedNothing && setbackOf(attempt)?.cause === 'refused' ? form : []
  })
}

async function situationAfter(
  llm: Llm,
  original: Request,
  attempts: Attempt[],
  campaign: Campaign,
): Promise<Situation> {
  const reasoned = attempts.some(
    (attempt) =>
      setbackOf(attempt)?.cause === 'reasoning-only' || attempt.reply.content.some(({ type }) => type === 'reasoning'),
  )
  // A model that cannot be described offers no effort to choose; the other remedies still apply.
  const info = reasoned
    ? await llm.resolveModelInfo(original.provider, original.model, original.signal).catch(() => undefined)
    : undefined
  const unusableForms = new Set(refusedForms(attempts))
  if (campaign.gateOnly || !original.tools?.length) unusableForms.add('plain')
  return {
    maxTokens: original.maxTokens,
    lowerEffort: lowerEffort(info?.reasoning, original.reasoningEffort),
    schemasAreLarge: 3 * JSON.stringify(original.tools ?? []).length >= JSON.stringify(original.messages).length,
    unusableForms,
    lastChance: attempts.length === campaign.maxRequests - 1,
  }
}

/** Stops at a summary, at a failure that is not ours, or when no new request is left. No request is sent twice. */
export async function runAttempts(llm: Llm, original: Request, campaign: Campaign): Promise<CampaignResult> {
  const expectation = expectationOf(original)
  const build = (plan: Plan): Request => buildRequest(original, plan, campaign.toolResultMaxChars)
  const attempts: Attempt[] = []
  const sent: Request[] = []

  const nextStep = (failed: Plan, setback: Setback, situation: Situation): [Plan, Request] | undefined => {
    let plan: Plan | undefined = failed
    for (let tries = 0; tries < MAX_PLANS_PER_REQUEST; tries++) {
      plan = nextPlan(plan, setback, situation)
      if (plan === undefined) break
      const request = build(plan)
      if (!sent.some((earlier) => isDeepStrictEqual(earlier, request))) return [plan, request]
    }
    return undefined
  }

  for (let [plan, built] = [campaign.first, build(campaign.first)]; ;) {
    sent.push(built)
    const { request, reply } = await collectReply(llm, built)
    const last: Attempt = { plan, request, reply, outcome: assess(reply, request, expectation) }
    attempts.push(last)
    const setback = setbackOf(last)
    const step = setback && nextStep(plan, setback, await situationAfter(llm, original, attempts, campaign))
    if (step === undefined || attempts.length >= campaign.maxRequests) return { attempts, last, untried: step?.[0] }
    ;[plan, built] = step
  }
}
