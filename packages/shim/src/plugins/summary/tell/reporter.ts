/** Tells one session's user what came of each compaction: a line on stderr, and a row for what needs their attention. */
import { type Notice, printNotice } from '../../../host/chat.ts'
import type { Shared } from '../../../host/child.ts'
import { print } from '../../../host/stderr.ts'
import { isSlowFault } from '../ask/pauses.ts'
import { causeOf, routeOf } from '../causes.ts'
import type { Attempt, Occasion, Report } from '../job.ts'
import { cacheTip, failureNotice, modelFreeNotice, rerouteNotice, summaryLine } from './notices.ts'

export class Reporter {
  readonly #shared: Shared
  /** The fixes that have had their row since the last summary. One cause gets one row, whatever comes of it. */
  readonly #shownFixes = new Set<string>()
  #hasShownReroute = false
  /** Those that have had the tip about their cache, in any session. */
  readonly #tippedRoutes: Set<string>

  constructor(shared: Shared, tippedRoutes: Set<string>) {
    this.#shared = shared
    this.#tippedRoutes = tippedRoutes
  }

  tell(sessionId: string | undefined, { outcome, attempts }: Report, occasion: Occasion): void {
    const { settings, chat } = this.#shared
    if (outcome === 'summary') {
      this.#shownFixes.clear()
      if (!settings.quiet) print(summaryLine(attempts) + (occasion === 'ahead' ? '; written ahead' : ''))
      this.#tipOnce(sessionId, attempts)
      const notice = rerouteNotice(attempts)
      if (notice === undefined) return
      printNotice(notice)
      if (!this.#hasShownReroute) chat.showRow(sessionId, notice)
      this.#hasShownReroute = true
      return
    }

    const { fix } = causeOf(attempts)
    if (outcome === 'model-free') return this.#notifyOnce(sessionId, fix, modelFreeNotice(attempts))
    const { kind, cause, error } = attempts.at(-1)?.failure ?? {}
    if (error?.code === 'ABORTED') return
    const notice = failureNotice(attempts, settings)
    if (occasion === 'manual') {
      // dsh answers a failed /compact with a fixed sentence, so each gets its row.
      this.#shownFixes.delete(fix)
      return this.#notifyOnce(sessionId, fix, notice)
    }
    // Too little history to compact is no fault, and stock dsh says nothing of it either.
    if (cause === 'not-smaller') return
    // After an overflow the turn's own error tells, and a quick fault is likely gone by the next step.
    if (occasion === 'last-chance' || (kind === 'passing' && !attempts.some(isSlowFault))) return printNotice(notice)
    this.#notifyOnce(sessionId, fix, notice)
  }

  #tipOnce(sessionId: string | undefined, attempts: readonly Attempt[]): void {
    const tip = cacheTip(attempts)
    if (tip === undefined || this.#shared.settings.quiet || this.#tippedRoutes.has(routeOf(attempts))) return
    this.#tippedRoutes.add(routeOf(attempts))
    this.#shared.chat.notify(sessionId, tip)
  }

  #notifyOnce(sessionId: string | undefined, fix: string, notice: Notice): void {
    printNotice(notice)
    if (!this.#shownFixes.has(fix)) this.#shared.chat.showRow(sessionId, notice)
    this.#shownFixes.add(fix)
  }
}
