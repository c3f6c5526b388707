/** Why a compaction gave no summary, as far as the log says. */
import { causesInError } from 'dsh-tool-choice'
import { causeInDshError, CAUSES, DSH_CAUSES } from '../../../../shim/src/internal.ts'

/** The shim's own causes, and those that only a log shows. */
const MEANINGS: ReadonlyMap<string, string> = new Map([
  ...Object.entries({ ...CAUSES, ...DSH_CAUSES }).map(([cause, { reason }]) => [cause, reason] as const),
  ['paused', 'the shim sent nothing, after repeated failures'],
  ['other', 'another error, such as a provider or network failure'],
  ['unknown', 'the log holds no outcome: dsh is still running, it was stopped, or the log is damaged'],
])

/** A later shim may log causes that are not listed here. */
export function meaningOf(cause: string): string {
  return MEANINGS.get(cause) ?? `the shim reported "${cause}"`
}

/** The cause that ended the compaction, and each attempt's if the error is the shim's. */
export function explainError(error: string): { cause: string; attempts: string[] } {
  const attempts: string[] = causesInError(error)
  const cause = attempts.at(-1) ?? causeInDshError(error) ?? 'other'
  return { cause, attempts }
}
