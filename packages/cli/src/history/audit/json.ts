/** The audit as one JSON document, written as the logs are read. */
import { escapeControls } from 'dsh-tool-choice'
import { meaningOf } from './causes.ts'
import { type Verdict, VERDICTS } from './compaction.ts'
import type { Session } from './session.ts'

interface Total {
  verdict: Verdict
  cause: string | null
  count: number
  meaning: string
}

function meaning(verdict: Verdict, cause: string | null): string {
  if (cause !== null) return meaningOf(cause)
  return verdict === 'ok' ? 'a real summary replaced the history' : 'the shim built the checkpoint without a model'
}

/** `JSON.stringify` leaves some control characters as they are. Their escapes are JSON's, so no value changes. */
function toJson(value: unknown): string {
  return escapeControls(JSON.stringify(value))
}

/** `warnings` is read last, when it is complete. Totals go by verdict, the commonest cause first. */
export async function* formatJson(
  sessions: AsyncIterable<Session>,
  warnings: readonly object[],
): AsyncGenerator<string> {
  const totals = new Map<string, Total>()
  yield '{"compactions": ['
  for await (const { compactions } of sessions) {
    for (const compaction of compactions) {
      yield `${totals.size > 0 ? ',' : ''}\n${toJson(compaction)}`
      const { verdict, cause } = compaction
      const key = `${verdict} ${cause}`
      totals.set(key, { verdict, cause, count: (totals.get(key)?.count ?? 0) + 1, meaning: meaning(verdict, cause) })
    }
  }
  const rank = ({ verdict }: Total): number => VERDICTS.indexOf(verdict)
  const sorted = [...totals.values()].sort((a, b) => rank(a) - rank(b) || b.count - a.count)
  yield `\n],\n"totals": ${toJson(sorted)},\n"warnings": ${toJson(warnings)}}\n`
}
