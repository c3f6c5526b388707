/** Reads and writes messages in the shapes of every dsh release. */
import type { Block, Message, Request } from './types.ts'

export function textOf(blocks: readonly Block[], type = 'text'): string {
  let text = ''
  for (const block of blocks) if (block.type === type) text += block.text ?? ''
  return text
}

/** Empty for a message of an unknown shape. */
export function blocksOf(message: Message): readonly Block[] {
  return Array.isArray(message.content) ? message.content : []
}

/** The content of each tool result in a message. */
export function toolResultsIn(message: Message): (readonly Block[])[] {
  if (message.role === 'tool') return [blocksOf(message)]
  return blocksOf(message).flatMap((block) => (block.type === 'tool-result' ? [block.content ?? []] : []))
}

export function usesTools(message: Message): boolean {
  return message.role === 'tool' || blocksOf(message).some(({ type }) => type === 'tool-call' || type === 'tool-result')
}

/** The closing user message, which says what the caller wants. */
export function instructionOf({ messages }: Request): Message | undefined {
  const last = messages.at(-1)
  return last?.role === 'user' && !usesTools(last) ? last : undefined
}

/** `name` makes the id, which is stable so that equal requests compare equal. */
export function userMessage(name: string, content: readonly Block[]): Message {
  return { id: `dsh-tool-choice-${name}`, role: 'user', content, source: { kind: 'plugin', plugin: 'dsh-tool-choice' } }
}
