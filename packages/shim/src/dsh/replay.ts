/** Turns a held reply back into a stream. */
import type { StreamedReply } from '../plugins/summary/assembler.ts'
import type { Chunk } from '../session/types.ts'

export function* replay({ content, usage, finish }: StreamedReply): Generator<Chunk> {
  for (const [index, block] of content.entries()) {
    yield { type: 'block-start', index, blockType: block.type }
    if (block.type === 'text') yield { type: 'text-delta', index, text: block.text ?? '' }
    if (block.type === 'reasoning') yield { type: 'reasoning-delta', index, text: block.text ?? '' }
    yield { type: 'block-end', index, block }
  }
  if (usage !== undefined) yield { type: 'usage', usage }
  yield { type: 'finish', reason: finish }
}
