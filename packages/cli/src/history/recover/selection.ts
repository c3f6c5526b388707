/** The part of a session that `recover` prints. */
import { covers, type LoggedEntry, type Span } from '../../../../shim/src/internal.ts'
import type { Gap, Session } from '../log/session.ts'

/** The history behind one checkpoint, or without `compaction` a whole session's. */
export interface Selection {
  session: Session
  compaction?: { id: string; time: number | undefined }
  span: Span
  /** The `seq` at which the span was replaced. */
  replacedAt: number
}

export function isSelected(
  { seq, replaces }: Pick<LoggedEntry, 'seq' | 'replaces'>,
  { span, replacedAt }: Selection,
): boolean {
  const { first, last } = replaces ?? { first: seq, last: seq }
  return seq < replacedAt && covers(span, first) && covers(span, last)
}

export function gapsWithin({ first, last }: Span, { gaps }: Session): Gap[] {
  return gaps.filter(({ after, before }) => before > first && after < last)
}
