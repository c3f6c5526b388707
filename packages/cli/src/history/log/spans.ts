/**
 * Works out which original messages a replacement hides.
 *
 * dsh appends messages in log order, and a checkpoint or a pruned tool result replaces neighbouring ones. So however
 * deeply replacements nest, each stands for one unbroken stretch of the log, and two numbers describe it.
 */
import { asList, asNumber, isFields } from './fields.ts'
import type { LogRecord } from './records.ts'

/** The `seq` of the first and of the last original message. */
export interface Span {
  first: number
  last: number
}

export class Replacements {
  readonly #spans = new Map<number, Span>()

  /** Takes a log's records in order. Returns what `record` replaces, or announces that the next event will replace. */
  track({ type, seq, data, fields }: LogRecord): Span | undefined {
    if (type === 'compaction/summary' || type === 'compaction/prune') {
      const shadowed = asList(data.shadowedSeqs)
      return this.#add(seq + 1, shadowed[0], shadowed.at(-1))
    }
    const operation = fields.surfaceOp
    if (!isFields(operation)) return undefined
    // Format 3 renamed both ends.
    return this.#add(seq, operation.start ?? operation.startSeq, operation.end ?? operation.endSeq)
  }

  #add(seq: number, start: unknown, end: unknown): Span | undefined {
    const [from, to] = [asNumber(start), asNumber(end)]
    if (from === undefined || to === undefined) return this.#spans.get(seq)
    const span = { first: this.#spans.get(from)?.first ?? from, last: this.#spans.get(to)?.last ?? to }
    this.#spans.set(seq, span)
    return span
  }
}
