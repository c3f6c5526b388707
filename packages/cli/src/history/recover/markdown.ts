/** Writes the whole of a recovered history as Markdown for a model to read. */
import {
  type Block,
  blocksOf,
  entriesOf,
  type Entry,
  isRestore,
  type LogEvent,
  messageIn,
  quote,
  type Span,
  textOf,
} from '../../../../shim/src/internal.ts'
import { isoTime } from '../time.ts'
import { inline, printable } from './printable.ts'
import { gapsWithin, isSelected, type Selection } from './selection.ts'

const GAP_SECTION = '\n## Gap\n\nPart of the log could not be read here.\n'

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
function sectionOf(event: LogEvent, entries: readonly Entry[]): string[] {
  const message = messageIn(event)
  // No entry holds it, since a model does not see it again.
  const reasoning = message ? textOf(blocksOf(message), 'reasoning') : ''
  const paragraphs = entries.flatMap(paragraphsOf)
  if (reasoning) paragraphs.unshift(fenced(reasoning, 'Reasoning:'))
  const [first] = entries
  if (!first) return reasoning ? ['## Assistant', ...paragraphs] : []
  return [`## ${titleOf(first)}${first.replaces ? ', in place of earlier messages' : ''}`, ...paragraphs]
}

/** The conversation leaves a pruned copy of a result out. Empty for any other event. */
function prunedCopy({ type, data, surfaceOp }: LogEvent): Entry[] {
  if (type !== 'tool/result' || !data?.message || typeof surfaceOp !== 'object') return []
  const seq = surfaceOp.start ?? surfaceOp.startSeq
  if (seq === undefined) return []
  return entriesOf(data.message).map((entry) => ({ ...entry, replaces: { first: seq, last: seq } }))
}

/** The originals that an entry repeats in short, if it is a checkpoint, a pruned result or a restore. */
function repeatedBy(entry: Entry, seq: number, { span }: Selection): Span | undefined {
  if (isRestore(entry)) return { first: span.first, last: seq }
  return entry.kind === 'checkpoint' || entry.kind === 'result' ? entry.replaces : undefined
}

/** Says where the history is from. */
export function origin({ session: { log }, compaction }: Selection): string {
  const source = compaction
    ? `- Compaction: ${inline(compaction.id)}\n- Time: ${inline(isoTime(compaction.time))}`
    : `- Session: ${inline(log.sessionId)}`
  return `${source}\n- Project: ${inline(log.project)}\n`
}

/** What only repeats earlier messages is printed where some of those could not be read. */
export function* formatMarkdown(selection: Selection): Generator<string> {
  const { session, compaction, span } = selection
  const what = compaction ? 'A checkpoint replaced the conversation below.' : 'Below is an earlier conversation.'
  yield `# Recovered history\n\n${what} It is what already happened, to use as background.\n\n${origin(selection)}`

  const entriesBySeq = Map.groupBy(session.conversation.entries, ({ seq }) => seq)
  const afterGaps = new Set(gapsWithin(span, session).map(({ before }) => before))
  for (const event of session.events) {
    const { seq } = event
    if (afterGaps.has(seq)) yield GAP_SECTION
    const entries = entriesBySeq.get(seq) ?? prunedCopy(event)
    // A log that repeats a `seq` would otherwise print those entries once for each.
    entriesBySeq.delete(seq)
    const [first] = entries
    if (!isSelected({ seq, replaces: first?.replaces }, selection)) continue
    const originals = first && repeatedBy(first, seq, selection)
    if (originals && gapsWithin(originals, session).length === 0) continue
    for (const paragraph of sectionOf(event, entries)) yield `\n${printable(paragraph)}\n`
  }
}
