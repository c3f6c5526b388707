/** Chooses the next request from the cause of the last failure, cheapest first. */
import type { Form, Plan } from '../request/build.ts'
import { LAST_SHRINK_STEP } from '../request/shrink.ts'
import type { Setback } from './assess.ts'

const MAX_CAP_FACTOR = 4

export interface Situation {
  /** The cap that the caller asked for. */
  maxTokens: number | undefined
  /** A lower reasoning effort that the model offers. */
  lowerEffort: string | undefined
  /** Removing the tool schemas alone makes the request much smaller. */
  schemasAreLarge: boolean
  /** The forms that must not be sent: refused already, or ruled out by the strategy. */
  unusableForms: ReadonlySet<Form>
  /** Only one more request is allowed, so nothing is worth holding back. */
  lastChance: boolean
}

function smaller(plan: Plan, { schemasAreLarge, lastChance }: Situation): Plan | undefined {
  if (plan.form !== 'gate') return { ...plan, form: 'gate', shrink: schemasAreLarge ? 0 : 1 }
  if (plan.shrink >= LAST_SHRINK_STEP) return undefined
  return { ...plan, shrink: lastChance ? LAST_SHRINK_STEP : plan.shrink + 1 }
}

/** A correction keeps the prefix, so it comes before the gate. */
function firmer(plan: Plan, { unusableForms, lastChance }: Situation): Plan | undefined {
  const canGate = plan.form !== 'gate' && !unusableForms.has('gate')
  if (canGate && lastChance) return { ...plan, form: 'gate', correction: 'text-only' }
  if (plan.correction === undefined) return { ...plan, correction: 'text-only' }
  if (canGate) return { ...plan, form: 'gate', correction: plan.correction === 'brief' ? 'brief' : undefined }
  return plan.correction === 'last' ? undefined : { ...plan, correction: 'last' }
}

/** The correction also makes the request differ on the wire where an adapter clamps the cap or ignores the effort. */
function roomier(plan: Plan, { cause, cutOff }: Setback, situation: Situation): Plan | undefined {
  const reasoned = cause === 'reasoning-only'
  const brief: Plan = { ...plan, correction: 'brief' }
  const canThinkLess = situation.lowerEffort !== undefined && plan.reasoningEffort === undefined
  if (canThinkLess) brief.reasoningEffort = situation.lowerEffort
  if (reasoned && canThinkLess) return brief
  if (cutOff === undefined) return firmer(plan, situation)

  const asked = situation.maxTokens ?? 0
  const doubled = 2 * (plan.maxTokens ?? asked)
  const canRaise = asked > 0 && doubled <= MAX_CAP_FACTOR * asked && (reasoned || cutOff === 'at-cap')
  if (!canRaise) return smaller(cutOff === 'clamped' ? plan : brief, situation)
  const raised = { ...brief, maxTokens: doubled }
  return cutOff === 'clamped' ? (smaller(raised, situation) ?? raised) : raised
}

/** A raised cap is taken back. The caller's own is halved, once, if the provider blames it. */
function afterOverflow(plan: Plan, { blamesCap }: Setback, situation: Situation): Plan | undefined {
  const asked = situation.maxTokens
  if (asked === undefined) return smaller(plan, situation)
  if ((plan.maxTokens ?? asked) > asked) return smaller({ ...plan, maxTokens: undefined }, situation)
  return smaller(blamesCap ? { ...plan, maxTokens: Math.ceil(asked / 2) } : plan, situation)
}

function otherForm(plan: Plan, { serverFault }: Setback, situation: Situation): Plan | undefined {
  // What the shim added is the likeliest thing to have been refused.
  if (plan.maxTokens !== undefined) return { ...plan, maxTokens: undefined }
  if (plan.banToken !== undefined) return { ...plan, banToken: undefined }
  if (plan.reasoningEffort !== undefined) return { ...plan, reasoningEffort: undefined }
  const order: Form[] = plan.correction !== undefined || situation.lastChance ? ['gate', 'plain'] : ['plain', 'gate']
  const form = order.find((other) => other !== plan.form && !situation.unusableForms.has(other))
  if (form !== undefined) return { ...plan, form, shrink: 0, correction: undefined }
  // Every form was refused. An overflow in words that nobody recognizes looks just like this.
  return serverFault ? undefined : smaller(plan, { ...situation, schemasAreLarge: false })
}

/** Undefined when nothing is left to try. */
export function nextPlan(plan: Plan, setback: Setback, situation: Situation): Plan | undefined {
  switch (setback.cause) {
    case 'tool-call':
    case 'markup':
    case 'empty':
    case 'not-checkpoint':
      return firmer(plan, situation)
    case 'reasoning-only':
    case 'truncated':
      return roomier(plan, setback, situation)
    case 'overflow':
      return afterOverflow(plan, setback, situation)
    case 'refused':
      return otherForm(plan, setback, situation)
  }
}
