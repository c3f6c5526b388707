/** A dsh plugin that asks a question of its own before each step, in a frozen request that names the session. */
import type { Context } from '@deepseek-ai/cordis'
import type { GenerateOptions, Message } from '@deepseek-ai/dsh-llm'

interface Step {
  agent: {
    session: {
      id: string
      deriveMessages(): Message[]
      requestHeader(): { config: object; tools?: object[]; system?: string } | undefined
    }
  }
  signal: AbortSignal
}

export const name = 'side-question'
export const inject: string[] = ['llm']
export const SIDE_QUESTION = 'By the way, is the agent on track?'

export function apply(ctx: Context): void {
  async function ask({ agent: { session }, signal }: Step, next: () => Promise<unknown>): Promise<unknown> {
    const { config, tools, system } = session.requestHeader() ?? {}
    if (config === undefined) return next()
    const question = { role: 'user', content: [{ type: 'text', text: SIDE_QUESTION }], source: { kind: 'user' } }
    const messages = [...session.deriveMessages(), question]
    const request: object = Object.freeze({ ...config, system, tools, messages, sessionId: session.id, signal })
    for await (const _ of ctx.llm.stream(request as GenerateOptions));
    return next()
  }
  const events = ctx as unknown as { on(event: string, listener: typeof ask): void }
  events.on('agent/pre-step', ask)
}
