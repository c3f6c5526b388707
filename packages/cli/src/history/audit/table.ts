/** One row for each of a session's compactions. */
import { inputTokens } from '../../../../shim/src/internal.ts'
import { shortId } from '../log/select.ts'
import { localTime } from '../time.ts'
import type { Compaction } from './compaction.ts'

interface Column {
  title: string
  width: number
  cell: (compaction: Compaction) => string | null
}

function cacheShare({ usage }: Compaction): string | null {
  if (!usage) return null
  const input = inputTokens(usage)
  return input > 0 ? `${Math.floor((usage.cacheReadTokens / input) * 100)}%` : null
}

const COLUMNS: readonly Column[] = [
  { title: 'ID', width: 8, cell: ({ id }) => shortId(id) },
  { title: 'TIME', width: 16, cell: ({ time }) => localTime(time) },
  { title: 'VERDICT', width: 10, cell: ({ verdict }) => verdict },
  { title: 'CAUSE', width: 15, cell: ({ cause }) => cause },
  { title: 'TASK', width: 4, cell: ({ lostIn }) => lostIn && 'lost' },
  { title: 'TOOK', width: 7, cell: ({ durationMs: ms }) => (ms === null ? null : `${(ms / 1000).toFixed(1)} s`) },
  { title: 'CACHED', width: 6, cell: cacheShare },
  { title: 'MODEL', width: 0, cell: ({ provider, model }) => model && `${provider ?? '?'}/${model}` },
]

/** The lines are not escaped yet. */
export function tableOf(compactions: readonly Compaction[]): string[] {
  const line = (cellOf: (column: Column) => string): string =>
    COLUMNS.map((column) => cellOf(column).padEnd(column.width)).join('  ')
  return [line(({ title }) => title), ...compactions.map((compaction) => line(({ cell }) => cell(compaction) ?? '-'))]
}
