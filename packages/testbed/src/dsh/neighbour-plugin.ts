/** A dsh plugin that stands in for other people's plugins. It acts on summary requests, downstream of the shim. */
import type { Context } from '@deepseek-ai/cordis'
import type { GenerateOptions, StreamChunk } from '@deepseek-ai/dsh-llm'

export type Neighbour =
  | { acts: 'deletes-tools'; untilFirstCheckpoint?: boolean }
  | { acts: 'replaces-instruction'; holding: string; with: string }
  | { acts: 're-sends' }
  | { acts: 'throws-once' }

export const name = 'neighbour'
export const inject: string[] = ['llm']

const RESENT_FIELDS = 'provider model system messages tools toolHistory maxTokens sessionId purpose signal'.split(' ')

export function apply(ctx: Context, neighbour: Neighbour): void {
  const own = new WeakSet<object>()
  let isRemoved = false

  const listener = (options: GenerateOptions, next: () => AsyncIterable<StreamChunk>): AsyncIterable<StreamChunk> => {
    if (neighbour.acts === 'deletes-tools' && neighbour.untilFirstCheckpoint) {
      isRemoved ||= options.purpose !== 'compaction' && JSON.stringify(options.messages).includes('<compacted-summary>')
    }
    if (options.purpose !== 'compaction' || own.has(options) || isRemoved) return next()
    if (neighbour.acts === 'throws-once') {
      isRemoved = true
      throw new Error('the neighbour broke')
    }
    if (neighbour.acts === 're-sends') {
      const copy = rebuilt(options)
      own.add(copy)
      return ctx.llm.stream(copy)
    }
    if (neighbour.acts === 'deletes-tools') delete options.tools
    else {
      const content = [{ type: 'text' as const, text: neighbour.with }]
      options.messages = options.messages.map((message) =>
        JSON.stringify(message.content).includes(neighbour.holding) ? { ...message, content } : message,
      )
    }
    return next()
  }

  // Plugins load in no fixed order, so it joins the chain at the first request, when all others have.
  const stopWaiting = ctx.on(
    'llm/stream',
    (_, next) => {
      stopWaiting()
      ctx.on('llm/stream', listener, { global: true })
      return next()
    },
    { global: true },
  )
}

/** Drops every field that dsh's own summary request lacks, and with it any mark that another plugin set. */
function rebuilt(options: GenerateOptions): GenerateOptions {
  const fields = Object.entries(options).filter(([field]) => RESENT_FIELDS.includes(field))
  return { ...(Object.fromEntries(fields) as GenerateOptions), messages: [...options.messages] }
}
