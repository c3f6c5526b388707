/** Keeps a log's text from driving the terminal. */
import { escapeControls } from 'dsh-tool-choice'

export const inline = (text: string | null | undefined): string => escapeControls(text ?? 'unknown')

/** Escapes every control character but line ends and tabs. */
export function printable(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\n\t -~]+/g, (run) => escapeControls(run))
}
