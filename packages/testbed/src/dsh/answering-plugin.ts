/** A dsh plugin that answers the model's questions and plan reviews in the user's place, in order. */
import type { Context } from '@deepseek-ai/cordis'

export const name = 'answering'
export const inject: string[] = ['userQuestions']

interface Asking {
  userQuestions: { provider?: object }
  on(event: string, listener: (...args: never[]) => unknown, options: object): void
}

export function apply(ctx: Context, { answers }: { answers: { selected: string[]; custom?: string }[] }): void {
  const host = ctx as unknown as Asking
  const left = [...answers]
  const ask = async ({ questions }: { questions: { id: string }[] }): Promise<object> => ({
    answers: questions.map(({ id }) => ({ id, ...left.shift() })),
  })
  host.on('user-questions/request', ask, { global: true, prepend: true })
  // 0.1.0-rc.8 has one provider instead, which the web app registers as it starts.
  host.on('session/event', () => (host.userQuestions.provider &&= { ask }), { global: true })
}
