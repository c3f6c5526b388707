/** The audit as one JSON document, written as the logs are read. */
import type { Compaction } from './compactions.ts'
import { Totals } from './totals.ts'

/** `JSON.stringify` leaves these as they are, and a terminal obeys them. */
const UNESCAPED_CONTROLS = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu

function toJson(value: unknown): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  return JSON.stringify(value).replace(UNESCAPED_CONTROLS, escape)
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
