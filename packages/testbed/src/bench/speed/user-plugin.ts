/** A dsh plugin that starts the clock at the first step, and adds a user's message to every tenth. */
import { startClock } from './usage.js'

interface Step {
  messages?: object[]
}

type Listener = (payload: unknown, next: () => Promise<Step>) => Promise<Step>

export const name = 'speed-user'

/** Every third one pastes an error. */
function userMessage(number: number): object {
  let text = `Look at the callers in part-${number}.ts next, and never change a public signature there.`
  if (number % 3 === 0) text += `\n    at checkExpression (src/compiler/checker.ts:${number}:17)`.repeat(35)
  return { id: crypto.randomUUID(), role: 'user', source: { kind: 'user' }, content: [{ type: 'text', text }] }
}

export function apply(ctx: { on(event: string, listener: Listener, options: object): void }): void {
  let steps = 0
  const onStep: Listener = async (_payload, next) => {
    steps++
    if (steps === 1) startClock()
    const step = await next()
    if (steps % 10 !== 0 || step.messages === undefined) return step
    return { ...step, messages: [...step.messages, userMessage(steps / 10)] }
  }
  ctx.on('agent/pre-step', onStep, { global: true })
}
