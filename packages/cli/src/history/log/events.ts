/** What dsh's events mean, in every log format, where both commands need to know. */
import { asFields, asList, asText, type Fields } from './fields.ts'
import type { LogRecord } from './records.ts'

/** The compaction whose checkpoint `record` is: the message that took the history's place. */
export function checkpointOf({ type, data }: LogRecord): string | undefined {
  return type === 'user/message' ? asText(asFields(data.source).compactionId) : undefined
}

/** The compaction that `record` is a part of. */
export function compactionOf(record: LogRecord): string | undefined {
  return record.type.startsWith('compaction/') ? asText(record.data.compactionId) : checkpointOf(record)
}

/** `user`, or the plugin that wrote `message`. Format 4 moved a plugin's name from `plugin` into `kind`. */
export function authorOf(message: Fields): string {
  const { kind, plugin } = asFields(message.source)
  return (kind === 'user' ? kind : (asText(plugin) ?? asText(kind) ?? 'user')).replace(/^plugin:/, '')
}

/** `/compaction restore` gave the model back what checkpoints lost. Its message waits in the inbox until the next step. */
export function isRestore({ type, data }: LogRecord): boolean {
  const messages = type === 'user/message' ? [data] : type === 'agent/inbox/spliced' ? asList(data.inserted) : []
  return messages.some((message) => authorOf(asFields(message)) === 'dsh-tool-choice')
}

/** The text blocks of `content`, as one text. */
export function textIn(content: unknown): string {
  const blocks = asList(content).map(asFields)
  return blocks.map(({ type, text }) => (type === 'text' && asText(text)) || '').join('')
}

/** Up to format 3 a result is the one block of its message. From format 4 on it is the message itself. */
export function toolResultIn(message: Fields): Fields {
  const block = asFields(asList(message.content)[0])
  return block.type === 'tool-result' ? block : message
}
