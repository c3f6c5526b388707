/** Writes the whole of a recovered history as Markdown for a model to read. */
import { authorOf, checkpointOf, toolResultIn } from '../log/events.ts'
import { asFields, asList, asText, type Fields } from '../log/fields.ts'
import { GAP, type LogRecord } from '../log/records.ts'
import { type HistoryEntry, isProgramCall } from './history.ts'
import type { Target } from './locate.ts'
import { fenced, inline, type Part, prose, render, textOf } from './parts.ts'

function toolCall({ name, arguments: input }: Fields, id?: unknown): Part[] {
  const label = id === undefined ? '' : ` (${inline(id)})`
  return [{ text: `Called \`${inline(name)}\`${label}:` }, fenced(asText(input) ?? JSON.stringify(input ?? {}))]
}

function toolOutput({ content, isError }: Fields): Part[] {
  const text = asList(content).map((block) => textOf(asFields(block)))
  return [...(isError === true ? [{ text: 'The call failed:' }] : []), fenced(text.join('\n'))]
}

function blockParts(block: Fields): Part[] {
  if (block.type === 'tool-call') return toolCall(block, block.id)
  if (block.type === 'reasoning') return [{ text: 'Reasoning:' }, fenced(textOf(block))]
  return [prose(textOf(block))]
}

function messageParts({ content }: Fields): Part[] {
  return asList(content).flatMap((block) => blockParts(asFields(block)))
}

const contextTitle = (message: Fields): string => `Context from ${inline(authorOf(message))}`

function userTitle(record: LogRecord): string {
  if (checkpointOf(record) !== undefined) return 'Earlier checkpoint'
  return authorOf(record.data) === 'user' ? 'User' : contextTitle(record.data)
}

function section(record: LogRecord): { title: string; parts: Part[] } {
  const { type, data } = record
  const message = asFields(data.message)
  if (record === GAP) return { title: 'Gap', parts: [{ text: 'Part of the log could not be read here.' }] }
  if (type === 'user/message') return { title: userTitle(record), parts: messageParts(data) }
  if (type === 'developer/message') return { title: contextTitle(message), parts: messageParts(message) }
  if (type === 'assistant/message') return { title: 'Assistant', parts: messageParts(message) }
  if (isProgramCall(record)) {
    const parts = [...toolCall(data), ...toolOutput(data)]
    return { title: `Call made by the code of ${inline(data.rootCallId)}`, parts }
  }
  const result = toolResultIn(message)
  return { title: `Tool result (${inline(result.toolCallId)})`, parts: toolOutput(result) }
}

/** Says where the history is from. */
export function origin({ log, compaction }: Target): string {
  const source = compaction
    ? `- Compaction: ${inline(compaction.id)}\n- Time: ${inline(compaction.time)}`
    : `- Session: ${inline(log.sessionId)}`
  return `${source}\n- Project: ${inline(log.project)}\n`
}

export async function* formatMarkdown(target: Target, history: AsyncIterable<HistoryEntry>): AsyncGenerator<string> {
  const what = target.compaction ? 'A checkpoint replaced the conversation below.' : 'Below is an earlier conversation.'
  yield `# Recovered history\n\n${what} It is a record of what already happened, to use as background.\n\n${origin(target)}`
  for await (const { record, isReplacement } of history) {
    const { title, parts } = section(record)
    if (parts.length === 0) continue
    yield `\n## ${title}${isReplacement ? ', in place of earlier messages' : ''}\n`
    for (const part of parts) yield* render(part)
  }
}
