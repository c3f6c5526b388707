/** Writes recovered history as Markdown for a model to read. */
import { escapeControls } from 'dsh-tool-choice'
import { checkpointOf } from '../log/events.ts'
import { asFields, asList, asText, type Fields } from '../log/fields.ts'
import { GAP, type LogRecord } from '../log/records.ts'
import type { HistoryEntry } from './history.ts'
import type { Checkpoint } from './locate.ts'

/** A paragraph, or a code block. Its text is not escaped yet. */
interface Part {
  text: string
  fence?: string
}

const PIECE_LENGTH = 32 * 1024

const inline = (value: unknown): string => escapeControls(asText(value) ?? 'unknown')

/** Escapes every control character but line ends and tabs, a piece at a time so that a large text is not copied whole. */
function* printable(text: string): Generator<string> {
  for (let start = 0, end; start < text.length; start = end) {
    end = start + PIECE_LENGTH
    if (/^(?:\r\n|[\u{10000}-\u{10ffff}])/u.test(text.slice(end - 1, end + 1))) end++
    const piece = text.slice(start, end).replaceAll('\r\n', '\n')
    yield piece.replace(/[^\n\t -~]+/g, (run) => escapeControls(run))
  }
}

/** The fence is longer than any run of backticks inside, so the text cannot close it. */
function fenced(text: string): Part {
  let length = 3
  for (const [run] of text.matchAll(/`{3,}/g)) length = Math.max(length, run.length + 1)
  return { text, fence: '`'.repeat(length) }
}

/** The text of a block, or a note of what stood there. */
function textOf(block: Fields): string {
  if (typeof block.text === 'string') return block.text
  if (block.type !== 'image') return JSON.stringify(block)
  const { name, attachmentId } = asFields(block.attachment)
  return `[image: ${asText(name) ?? asText(attachmentId) ?? 'unnamed'}]`
}

function toolCall({ name, arguments: input }: Fields, id?: unknown): Part[] {
  const label = id === undefined ? '' : ` (${inline(id)})`
  return [{ text: `Called \`${inline(name)}\`${label}:` }, fenced(asText(input) ?? JSON.stringify(input ?? {}))]
}

function toolOutput({ content, isError }: Fields): Part[] {
  const text = asList(content).map((block) => textOf(asFields(block)))
  return [...(isError === true ? [{ text: 'The call failed:' }] : []), fenced(text.join('\n'))]
}

function blockParts(block: Fields, brief: boolean): Part[] {
  if (block.type === 'tool-call') return toolCall(block, block.id)
  if (block.type === 'reasoning') return brief ? [] : [{ text: 'Reasoning:' }, fenced(textOf(block))]
  return [{ text: textOf(block) }]
}

function messageParts({ content }: Fields, brief: boolean): Part[] {
  return asList(content).flatMap((block) => blockParts(asFields(block), brief))
}

function userTitle(record: LogRecord): string {
  if (checkpointOf(record) !== undefined) return 'Earlier checkpoint'
  const { kind = 'user', plugin } = asFields(record.data.source)
  return kind === 'user' ? 'User' : `Context from ${inline(plugin ?? kind)}`
}

function section(record: LogRecord, brief: boolean): { title: string; parts: Part[] } {
  const { type, data } = record
  const message = asFields(data.message)
  if (record === GAP) return { title: 'Gap', parts: [{ text: 'Part of the log could not be read here.' }] }
  if (type === 'user/message') return { title: userTitle(record), parts: messageParts(data, brief) }
  if (type === 'assistant/message') return { title: 'Assistant', parts: messageParts(message, brief) }
  if (type === 'tool/code-dispatch') {
    const parts = [...toolCall(data), ...(brief ? [] : toolOutput(data))]
    return { title: `Call made by the code of ${inline(data.rootCallId)}`, parts }
  }
  // The newest log format has no `tool-result` block: the message itself is the result.
  const block = asFields(asList(message.content)[0])
  const result = block.type === 'tool-result' ? block : message
  return { title: `Tool result (${inline(result.toolCallId)})`, parts: brief ? [] : toolOutput(result) }
}

/** `brief` leaves out tool results and reasoning. */
export async function* formatMarkdown(
  { id, time, log }: Checkpoint,
  history: AsyncIterable<HistoryEntry>,
  brief: boolean,
): AsyncGenerator<string> {
  yield `# Recovered history

A checkpoint replaced the conversation below. It is a record of what already happened, to use as background.\
${brief ? ' Tool results and reasoning are left out.' : ''}

- Compaction: ${inline(id)}
- Time: ${inline(time)}
- Project: ${inline(log.project)}
`
  for await (const { record, isReplacement } of history) {
    const { title, parts } = section(record, brief)
    if (parts.length === 0) continue
    yield `\n## ${title}${isReplacement ? ', in place of earlier messages' : ''}\n`
    for (const { text, fence } of parts) {
      yield fence ? `\n${fence}\n` : '\n'
      yield* printable(text)
      yield fence ? `\n${fence}\n` : '\n'
    }
  }
}
