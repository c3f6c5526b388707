/** Tells the user what came of each compaction: a line on stderr, and a row for what needs their attention. */
import { type Notice, printNotice } from '../../../host/chat.ts'
import type { Shared } from '../../../host/child.ts'
import { perSession } from '../../../host/memory.ts'
import { print } from '../../../host/stderr.ts'
import type { Host } from '../../../host/types.ts'
import { isSlowFault } from '../ask/pauses.ts'
import { causeOf, routeOf } from '../causes.ts'
import type { Occasion, Report } from '../job.ts'
import { cacheTip, failureNotice, modelFreeNotice, rerouteNotice, summaryLine } from './notices.ts'

type Tell = (sessionId: string | undefined, report: Report, occasion: Occasion) => void

export function reporter(host: Host, { settings, chat }: Shared): Tell {
  /** What has had its row in a session: a fix since the last summary, and the reroute for good. */
  const shownIn = perSession(host, () => ({ fixes: new Set<string>(), reroute: new Set<string>() }))
  const tippedRoutes = new Set<string>()

  return (sessionId, { outcome, attempts }, occasion) => {
    const { fixes, reroute } = shownIn(sessionId)
    const notifyOnce = (shown: Set<string>, key: string, notice: Notice | undefined): void => {
      if (notice === undefined) return
      if (shown.has(key)) printNotice(notice)
      else chat.notify(sessionId, notice)
      shown.add(key)
    }
    if (outcome === 'summary') {
      const route = routeOf(attempts)
      fixes.clear()
      if (!settings.quiet) print(summaryLine(attempts) + (occasion === 'ahead' ? '; written ahead' : ''))
      if (!settings.quiet && !tippedRoutes.has(route)) notifyOnce(tippedRoutes, route, cacheTip(attempts))
      return notifyOnce(reroute, route, rerouteNotice(attempts))
    }

    const { fix } = causeOf(attempts)
    if (outcome === 'model-free') return notifyOnce(fixes, fix, modelFreeNotice(attempts))
    const { kind, cause, error } = attempts.at(-1)?.failure ?? {}
    // Too little history to compact is no fault, and stock dsh says nothing of it either.
    if (error?.code === 'ABORTED' || (cause === 'not-smaller' && occasion !== 'manual')) return
    const notice = failureNotice(attempts, settings)
    // dsh answers a failed /compact with a fixed sentence, so each gets its row.
    if (occasion === 'manual') fixes.delete(fix)
    // After an overflow the turn's own error tells, and a quick fault is likely gone by the next step.
    else if (occasion === 'last-chance' || (kind === 'passing' && !attempts.some(isSlowFault)))
      return printNotice(notice)
    notifyOnce(fixes, fix, notice)
  }
}
