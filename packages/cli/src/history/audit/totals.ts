/** Counts compactions by verdict and cause. */
import { type AuditCause, CAUSE_MEANINGS } from './causes.ts'
import type { Finding, Verdict } from './verdict.ts'

export interface Total {
  verdict: Verdict
  cause: AuditCause | null
  count: number
  meaning: string
}

const VERDICT_ORDER: readonly Verdict[] = ['ok', 'junk', 'failed', 'unfinished']

export class Totals {
  readonly #totals = new Map<string, Total>()

  add({ verdict, cause }: Finding): void {
    const key = `${verdict} ${cause}`
    const meaning = cause === null ? 'a real summary replaced the history' : CAUSE_MEANINGS[cause]
    this.#totals.set(key, { verdict, cause, count: (this.#totals.get(key)?.count ?? 0) + 1, meaning })
  }

  /** By verdict, the commonest cause first. */
  list(): Total[] {
    const rank = ({ verdict }: Total): number => VERDICT_ORDER.indexOf(verdict)
    return [...this.#totals.values()].sort((a, b) => rank(a) - rank(b) || b.count - a.count)
  }
}
