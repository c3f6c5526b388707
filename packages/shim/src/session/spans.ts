/**
 * Works out which original messages a replacement hides.
 *
 * dsh appends messages in log order, and a checkpoint or a pruned tool result replaces neighbouring ones. So however
 * deeply replacements nest, each stands for one unbroken stretch of the log, and two numbers describe it.
 */
import type { Span } from './entry.ts'
import type { LogEvent } from './types.ts'

export const covers = ({ first, last }: Span, seq: number): boolean => first <= seq && seq <= last

export class Replacements {
  readonly #spans = new Map<number, Span>()

  /** Takes a log's events in order. Returns what `event` replaces, or announces that the next event will replace. */
  track({ type, seq, data, surfaceOp }: LogEvent): Span | undefined {
    if (type === 'compaction/summary' || type === 'compaction/prune') {
      return this.#add(seq + 1, data?.shadowedSeqs?.[0], data?.shadowedSeqs?.at(-1))
    }
    const operation = typeof surfaceOp === 'object' ? surfaceOp : undefined
    // Log format 3 renamed both ends.
    return this.#add(seq, operation?.start ?? operation?.startSeq, operation?.end ?? operation?.endSeq)
  }

  #add(seq: number, start: number | undefined, end: number | undefined): Span | undefined {
    if (start === undefined || end === undefined) return this.#spans.get(seq)
    const span = { first: this.#spans.get(start)?.first ?? start, last: this.#spans.get(end)?.last ?? end }
    this.#spans.set(seq, span)
    return span
  }
}
