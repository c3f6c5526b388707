/** A checkpoint's parts. */
export function splitCheckpoint(text: string): { summary: string; record: string | undefined; modelFree: boolean } {
  const [summary = '', record] = text.split(/^<session-record>$/m)
  return { summary: summary.trim(), record, modelFree: text.startsWith('No model wrote this checkpoint') }
}
