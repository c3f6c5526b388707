/** The baseline for comparisons: a dsh plugin that deletes the tools from a summary request and does nothing else. */
import type { Context } from '@deepseek-ai/cordis'
import type { GenerateOptions } from '@deepseek-ai/dsh-llm'

export const name = 'delete-tools'

export function apply(ctx: Context): void {
  ctx.on(
    'llm/stream',
    (options: GenerateOptions, next) => {
      if (options.purpose === 'compaction') delete options.tools
      return next()
    },
    { global: true },
  )
}
