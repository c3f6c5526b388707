/** Puts a log's text into Markdown so that it stays text. */
import { escapeControls } from 'dsh-tool-choice'
import { asFields, asText, type Fields } from '../log/fields.ts'

/** A paragraph, or a code block. Its text is not escaped yet. */
export interface Part {
  text: string
  fence?: string
}

const PIECE_LENGTH = 32 * 1024

export const inline = (value: unknown): string => escapeControls(asText(value) ?? 'unknown')

/** Escapes every control character but line ends and tabs, a piece at a time so that a large text is not copied whole. */
export function* printable(text: string): Generator<string> {
  for (let start = 0, end; start < text.length; start = end) {
    end = start + PIECE_LENGTH
    if (/^(?:\r\n|[\u{10000}-\u{10ffff}])/u.test(text.slice(end - 1, end + 1))) end++
    const piece = text.slice(start, end).replaceAll('\r\n', '\n')
    yield piece.replace(/[^\n\t -~]+/g, (run) => escapeControls(run))
  }
}

/** The fence is longer than any run of backticks inside, so the text cannot close it. */
export function fenced(text: string): Part {
  let length = 3
  for (const [run] of text.matchAll(/`{3,}/g)) length = Math.max(length, run.length + 1)
  return { text, fence: '`'.repeat(length) }
}

/** A paragraph, or a code block if the text could pass for one of our headings or swallow the next. */
export function prose(text: string): Part {
  return /^ {0,3}(?:#|```|~~~|<|[=-]+\s*$)/m.test(text) ? fenced(text) : { text }
}

/** With an empty line before it. */
export function* render({ text, fence }: Part): Generator<string> {
  yield fence ? `\n${fence}\n` : '\n'
  yield* printable(text)
  yield fence ? `\n${fence}\n` : '\n'
}

/** The text of a block, or a note of what stood there. */
export function textOf(block: Fields): string {
  if (typeof block.text === 'string') return block.text
  if (block.type !== 'image' && block.type !== 'file') return JSON.stringify(block)
  const { name, attachmentId } = asFields(block.attachment)
  return `[${block.type}: ${asText(name) ?? asText(attachmentId) ?? 'unnamed'}]`
}
