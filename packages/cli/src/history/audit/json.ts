/** The audit as one JSON document, written as the logs are read. */
import { escapeControls } from 'dsh-tool-choice'
import type { Compaction } from './compactions.ts'
import { Totals } from './totals.ts'

/** `JSON.stringify` leaves some control characters as they are. Their escapes are JSON's, so no value changes. */
function toJson(value: unknown): string {
  return escapeControls(JSON.stringify(value))
}

/** `warnings` is read last, when it is complete. */
export async function* formatJson(
  compactions: AsyncIterable<Compaction>,
  warnings: readonly object[],
): AsyncGenerator<string> {
  const totals = new Totals()
  let separator = ''
  yield '{"compactions": ['
  for await (const compaction of compactions) {
    totals.add(compaction)
    yield `${separator}\n${toJson(compaction)}`
    separator = ','
  }
  yield `\n],\n"totals": ${toJson(totals.list())},\n"warnings": ${toJson(warnings)}}\n`
}
