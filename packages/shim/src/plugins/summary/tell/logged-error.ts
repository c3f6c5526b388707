/** The shim's error in `compaction/end`. Stored logs hold its opening and its `(…) [cause]: ` labels. */
import { PREFIX } from '../../../host/stderr.ts'
import { quoted } from '../../../text/escape.ts'
import { causeOf, describe, routeOf } from '../causes.ts'
import type { Cause } from '../failure.ts'
import type { Attempt } from '../job.ts'

const OPENING = `${PREFIX}no summary from `

/** What happened and the fix, then each attempt with its cause and an excerpt. */
export function loggedError(attempts: readonly Attempt[], paused: boolean): string {
  const { reason, fix } = causeOf(attempts)
  const details = attempts.map((attempt, index) => {
    const { cause = 'refused', excerpt = '' } = attempt.failure ?? {}
    return ` Attempt ${index + 1} (${describe(attempt)}) [${cause}]: ${quoted(excerpt)}.`
  })
  const pause = paused ? ' Nothing was sent this time [paused], because the last tries failed.' : ''
  return `${OPENING}${routeOf(attempts)}, so the history is kept: ${reason}. To fix it, ${fix}.${details.join('')}${pause}`
}

/** The causes that one of the shim's errors lists, in order. Empty for any other message. */
export function causesInError(message: string): Cause[] {
  if (!message.includes(OPENING)) return []
  const labels = message.replace(/«[^«»]*»/g, '').matchAll(/\) \[([a-z-]+)\]: |this time \[([a-z]+)\]/g)
  return Array.from(labels, ([, cause, skip]) => (cause ?? skip) as Cause)
}
