/** A baseline: a dsh plugin that keeps only the start of each tool result in a summary request. */
import type { Context } from '@deepseek-ai/cordis'
import type { ContentBlock, GenerateOptions } from '@deepseek-ai/dsh-llm'

export const name = 'cap-results'

export function apply(ctx: Context, { maxChars }: { maxChars: number }): void {
  const cut = (block: ContentBlock): ContentBlock =>
    block.type === 'text' ? { ...block, text: block.text.slice(0, maxChars) } : block
  const capped = (block: ContentBlock): ContentBlock =>
    block.type === 'tool-result' ? { ...block, content: block.content.map(cut) } : block
  ctx.on(
    'llm/stream',
    (options: GenerateOptions, next) => {
      if (options.purpose === 'compaction') {
        options.messages = options.messages.map((message) => ({ ...message, content: message.content.map(capped) }))
      }
      return next()
    },
    { global: true },
  )
}
