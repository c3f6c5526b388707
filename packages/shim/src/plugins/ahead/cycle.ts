/** One session's summaries written ahead: the one for its next compaction, and what unused ones have cost. */
import type { Usage } from '../../session/types.ts'
import { cachedTokens, totalUsage, uncachedTokens } from '../../session/usage.ts'
import { counted, formatNumber } from '../../text/counted.ts'
import type { Attempt } from '../summary/job.ts'
import type { Preparation } from './preparation.ts'

export type Moment = 'mid-turn' | 'between-turns'

/** For one compaction. Only a start that got no reply, as when it made way for a main request, is followed by another. */
const MAX_STARTS: Record<Moment, number> = { 'mid-turn': 1, 'between-turns': 2 }

const attemptsOf = ({ reports }: Preparation): Attempt[] => reports.flatMap((report) => report.attempts)

export class Cycle {
  #current: Preparation | undefined
  #starts: Record<Moment, number> = { 'mid-turn': 0, 'between-turns': 0 }
  readonly #unused: { count: number; usage: Usage | undefined; uncountedTokens: number } = {
    count: 0,
    usage: undefined,
    uncountedTokens: 0,
  }

  get current(): Preparation | undefined {
    return this.#current
  }

  mayStart(moment: Moment): boolean {
    if (this.#starts[moment] >= MAX_STARTS[moment]) return false
    const current = this.#current
    if (current === undefined) return this.#starts['between-turns'] === 0 || moment === 'between-turns'
    if (current.isRunning || moment === 'mid-turn') return false
    return current.wasDropped || attemptsOf(current).every(({ failure }) => failure?.error !== undefined)
  }

  start(preparation: Preparation, moment: Moment): void {
    this.#discard()
    this.#current = preparation
    this.#starts[moment]++
  }

  /** The summary goes to dsh, which logs its cost. No other is written before the compaction has ended. */
  handOver(): void {
    this.#current = undefined
    this.#starts = { ...MAX_STARTS }
  }

  /** The session has been compacted. */
  restart(): void {
    this.#discard()
    this.#starts = { 'mid-turn': 0, 'between-turns': 0 }
  }

  #discard(): void {
    const preparation = this.#current
    this.#current = undefined
    if (preparation === undefined) return
    preparation.drop()
    void preparation.done.then(() => this.#count(attemptsOf(preparation), this.#unused))
  }

  #count(
    attempts: readonly Attempt[],
    total: { count: number; usage: Usage | undefined; uncountedTokens: number },
  ): void {
    if (attempts.length > 0) total.count++
    total.usage = totalUsage([total.usage, ...attempts.map(({ usage }) => usage)])
    for (const { wasDropped, tokens } of attempts) if (wasDropped) total.uncountedTokens += tokens
  }

  /** For `/compaction`. dsh logs no cost for a summary that it never got, so these count from its start. */
  statusLines(isUsable: boolean, isSerial: boolean): string[] {
    const current = this.#current
    const lines = [readiness(current, isUsable, isSerial)]
    const unused = { ...this.#unused }
    if (current !== undefined && !isUsable) this.#count(attemptsOf(current), unused)
    if (unused.count === 0) return lines
    const { usage = { inputTokens: 0, outputTokens: 0 }, uncountedTokens } = unused
    const input = `${formatNumber(uncachedTokens(usage))} uncached, ${formatNumber(cachedTokens(usage))} cached`
    const uncounted =
      uncountedTokens > 0
        ? `, and about ${formatNumber(uncountedTokens)} input tokens that the provider did not count`
        : ''
    const summaries = counted(unused.count, 'summary', 'summaries')
    return [
      ...lines,
      `Unused: ${summaries} written ahead, for ${input} and ${formatNumber(usage.outputTokens)} output tokens${uncounted}.`,
    ]
  }
}

function readiness(current: Preparation | undefined, isUsable: boolean, isSerial: boolean): string {
  if (isSerial && !isUsable)
    return 'No summary is ready. One got in the way of your requests, so they are written only in long pauses between turns.'
  if (current === undefined)
    return 'No summary is ready yet. One is written in the background shortly before it is needed.'
  if (!isUsable) return 'No summary is ready, so the next compaction may make you wait.'
  return current.isRunning
    ? 'A summary for the next compaction is being written.'
    : 'A summary for the next compaction is ready.'
}
