/** Writes the whole of a recovered history as Markdown for a model to read. */
import { type Block, blocksOf, type Entry, messageIn, quote, textOf } from '../../../../shim/src/internal.ts'
import { GAP } from '../log/events.ts'
import { isoTime } from '../time.ts'
import type { Happening } from './history.ts'
import type { Target } from './locate.ts'
import { inline, printable } from './printable.ts'

/** With an empty line before the fence. */
export const fenced = (text: string, label = ''): string => quote({ label: label && `${label}\n`, text }).trimStart()

/** A paragraph, or a code block if the text could pass for one of our headings or swallow the next. */
const prose = (text: string): string => (/^ {0,3}(?:#|```|~~~|<|[=-]+\s*$)/m.test(text) ? fenced(text) : text)

function noteOf(block: Block): string {
  const { type, attachment } = block
  return attachment ? `[${type}: ${attachment.name ?? attachment.attachmentId}]` : JSON.stringify(block)
}

function paragraphsOf({ kind, text, attachments, tool, callId, isError }: Entry): string[] {
  if (kind === 'call') return [fenced(text, `Called \`${inline(tool)}\` (${inline(callId)}):`)]
  const texts = [text, ...attachments.map(noteOf)].filter(Boolean)
  return kind === 'result' ? [fenced(texts.join('\n'), isError ? 'The call failed:' : '')] : texts.map(prose)
}

function titleOf({ kind, madeByCall, callId, source, goal }: Entry): string {
  if (madeByCall !== undefined) return `Call made by the code of ${inline(madeByCall)}`
  if (goal) return `Goal (${inline(goal.phase)})`
  // Log format 4 moved a plugin's name from `plugin` into `kind`.
  if (kind === 'context') return `Context from ${inline((source?.plugin ?? source?.kind)?.replace(/^plugin:/, ''))}`
  if (kind === 'result') return `Tool result (${inline(callId)})`
  return { user: 'User', checkpoint: 'Earlier checkpoint', assistant: 'Assistant', call: 'Assistant' }[kind]
}

/** Empty for an event that is no part of the conversation. */
function sectionOf({ event, entries }: Happening): string[] {
  if (event === GAP) return ['## Gap', 'Part of the log could not be read here.']
  const message = messageIn(event)
  // No entry holds it, since a model does not see it again.
  const reasoning = message && textOf(blocksOf(message), 'reasoning')
  const [first] = entries
  if (!first && !reasoning) return []
  return [
    `## ${first ? titleOf(first) : 'Assistant'}${first?.replaces ? ', in place of earlier messages' : ''}`,
    ...(reasoning ? [fenced(reasoning, 'Reasoning:')] : []),
    ...entries.flatMap(paragraphsOf),
  ]
}

/** Says where the history is from. */
export function origin({ log, compaction }: Target): string {
  const source = compaction
    ? `- Compaction: ${inline(compaction.id)}\n- Time: ${inline(isoTime(compaction.time))}`
    : `- Session: ${inline(log.sessionId)}`
  return `${source}\n- Project: ${inline(log.project)}\n`
}

export async function* formatMarkdown(target: Target, history: AsyncIterable<Happening>): AsyncGenerator<string> {
  const what = target.compaction ? 'A checkpoint replaced the conversation below.' : 'Below is an earlier conversation.'
  yield `# Recovered history\n\n${what} It is what already happened, to use as background.\n\n${origin(target)}`
  for await (const happening of history) {
    if (!happening.isRepeat) for (const paragraph of sectionOf(happening)) yield `\n${printable(paragraph)}\n`
  }
}
