/** Reads and writes messages in the shapes of every dsh release. */
import type { Entry } from './entry.ts'
import type { Block, Message, Request } from './types.ts'

const PLUGIN = 'dsh-tool-choice'
const FRAME_OPEN = '<compacted-summary>'
const FRAME_CLOSE = '</compacted-summary>'
/** From this log format on, a source's kind names its plugin. */
const PLUGIN_KIND_LOG_VERSION = 4
const READABLE_BLOCKS = new Set(['text', 'reasoning', 'tool-call', 'tool-result'])

export function textOf(blocks: readonly Block[], type = 'text'): string {
  let text = ''
  for (const block of blocks) if (block.type === type) text += block.text ?? ''
  return text
}

/** Empty for a message of an unknown shape. */
export function blocksOf(message: Message): readonly Block[] {
  return Array.isArray(message.content) ? message.content : []
}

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
  if (last?.role !== 'user' || usesTools(last)) return undefined
  return last
}

/** `name` makes the id, which is stable so that equal requests compare equal. */
export function userMessage(name: string, content: readonly Block[]): Message {
  return { id: `${PLUGIN}-${name}`, role: 'user', content, source: { kind: 'plugin', plugin: PLUGIN } }
}

/**
 * A message that the shim adds to a step. From log format 4 on, the source kind `plugin` fails every later turn.
 * @param summary - the line that the chat shows for it.
 */
export function notice(name: string, text: string, summary: string, logVersion = 0): Message {
  const origin =
    logVersion >= PLUGIN_KIND_LOG_VERSION ? { kind: `plugin:${PLUGIN}` } : { kind: 'plugin', plugin: PLUGIN }
  return { ...userMessage(name, [{ type: 'text', text }]), source: { ...origin, form: 'notice', summary } }
}

export const isOurs = ({ source }: Entry): boolean => source?.plugin === PLUGIN || source?.kind === `plugin:${PLUGIN}`

export function isCheckpoint({ source }: Message): boolean {
  return source?.compactionId !== undefined
}

function kindOf(message: Message): Entry['kind'] {
  if (message.role === 'assistant') return 'assistant'
  if (isCheckpoint(message)) return 'checkpoint'
  return message.source?.kind === 'user' || message.source?.kind === 'user-question-reply' ? 'user' : 'context'
}

function resultEntry({ toolCallId, isError, content = [] }: Omit<Block, 'type'>): Entry {
  const flatten = (blocks: readonly Block[]): Block[] =>
    blocks.flatMap((block) => (block.type === 'tool-result' ? flatten(block.content ?? []) : block))
  const blocks = flatten(content)
  const attachments = blocks.filter(({ type }) => !READABLE_BLOCKS.has(type))
  return { kind: 'result', text: textOf(blocks), attachments, callId: toolCallId, isError }
}

/**
 * One entry for each call, each result and each run of text with the attachments behind it. Past reasoning is left
 * out: it is the model's scratch work, and many providers never replay it.
 */
export function entriesOf(message: Message): Entry[] {
  if (message.role === 'tool') return [resultEntry(message)]
  const { source } = message
  const kind = kindOf(message)
  const separator = kind === 'checkpoint' ? '' : '\n'
  const entries: Entry[] = []
  for (const block of blocksOf(message)) {
    if (block.type === 'tool-result') {
      entries.push(resultEntry(block))
      continue
    }
    if (block.type === 'tool-call') {
      entries.push({ kind: 'call', text: block.arguments ?? '', attachments: [], callId: block.id, tool: block.name })
      continue
    }
    const last = entries.at(-1)
    const open = last?.kind === kind ? last : undefined
    if (!READABLE_BLOCKS.has(block.type)) {
      if (open) open.attachments.push(block)
      else entries.push({ kind, text: '', attachments: [block], source })
      continue
    }
    if (block.type !== 'text' || !block.text) continue
    if (open?.attachments.length === 0) open.text += separator + block.text
    else entries.push({ kind, text: block.text, attachments: [], source })
  }
  // dsh's own frame around a checkpoint is no part of it.
  if (kind === 'checkpoint') for (const entry of entries) entry.text = unframed(entry.text)
  return entries
}

export const isFramed = (text: string): boolean => text.includes(FRAME_OPEN) && text.endsWith(FRAME_CLOSE)

/** A checkpoint's text without the preamble and the tags that dsh puts around it, if it has them. */
export function unframed(text: string): string {
  return isFramed(text) ? text.slice(text.indexOf(FRAME_OPEN) + FRAME_OPEN.length, -FRAME_CLOSE.length) : text
}

export function imagesIn(message: Message): Block[] {
  return entriesOf(message).flatMap(({ attachments }) => attachments.filter(({ type }) => type === 'image'))
}

export function withoutImages(message: Message): Message {
  const replace = (block: Block): Block => {
    if (block.type === 'image') return { type: 'text', text: '[an image was left out]' }
    return block.content === undefined ? block : { ...block, content: block.content.map(replace) }
  }
  return imagesIn(message).length > 0 ? { ...message, content: message.content.map(replace) } : message
}
