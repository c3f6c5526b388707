/** The audit for a person. The columns have fixed widths, so that rows appear as the logs are read. */
import { escapeControls } from 'dsh-tool-choice'
import type { Compaction } from './compactions.ts'
import { type Total, Totals } from './totals.ts'

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/
const DETAIL_LENGTH = 160
const NOT_RECORDED = '-'

interface Column {
  title: string
  width: number
  cell: (compaction: Compaction) => string | null
}

function localTime({ time }: Compaction): string | null {
  // Swedish dates are written as 2026-01-31 14:05:00.
  return time && new Date(time).toLocaleString('sv-SE')
}

function cacheShare({ usage }: Compaction): string | null {
  if (!usage) return null
  const input = usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens
  return input > 0 ? `${Math.floor((usage.cacheReadTokens / input) * 100)}%` : null
}

function route({ provider, model, modelSource }: Compaction): string | null {
  return model && `${provider ?? '?'}/${model}${modelSource === 'session' ? '*' : ''}`
}

const COLUMNS: readonly Column[] = [
  { title: 'ID', width: 8, cell: ({ id }) => (UUID.test(id) ? id.slice(0, 8) : id) },
  { title: 'TIME', width: 19, cell: localTime },
  { title: 'VERDICT', width: 10, cell: ({ verdict }) => verdict },
  { title: 'CAUSE', width: 15, cell: ({ cause }) => cause },
  { title: 'TOOK', width: 7, cell: ({ durationMs: ms }) => (ms === null ? null : `${(ms / 1000).toFixed(1)} s`) },
  { title: 'CACHED', width: 6, cell: cacheShare },
  { title: 'MODEL', width: 24, cell: route },
  { title: 'PROJECT', width: 0, cell: ({ project }) => project },
]

function line(cellOf: (column: Column) => string): string {
  return `${COLUMNS.map((column) => escapeControls(cellOf(column)).padEnd(column.width)).join('  ')}\n`
}

/** The cause says all there is to say of a known error. */
function detailLine({ verdict, cause, detail }: Compaction): string {
  if (!detail || (verdict !== 'junk' && cause !== 'other')) return ''
  return `          ${verdict === 'junk' ? 'saved' : 'error'}: ${escapeControls(detail.slice(0, DETAIL_LENGTH))}\n`
}

function totalLine({ count, verdict, cause, meaning }: Total): string {
  return `${String(count).padStart(8)}  ${verdict.padEnd(10)}  ${(cause ?? '').padEnd(15)}  ${meaning}\n`
}

export async function* formatTable(compactions: AsyncIterable<Compaction>, logCount: number): AsyncGenerator<string> {
  const totals = new Totals()
  let count = 0
  let assumesModel = false
  for await (const compaction of compactions) {
    if (count++ === 0) yield line(({ title }) => title)
    totals.add(compaction)
    assumesModel ||= compaction.modelSource === 'session' && compaction.model !== null
    yield line(({ cell }) => cell(compaction) ?? NOT_RECORDED) + detailLine(compaction)
  }
  if (assumesModel) yield "* The session's model. dsh records the summarizing model only with a summary.\n"

  const logs = `${logCount} ${logCount === 1 ? 'log' : 'logs'}`
  if (count === 0) return yield `No compactions in ${logs}.\n`
  yield `\n${count} ${count === 1 ? 'compaction' : 'compactions'} in ${logs}:\n${totals.list().map(totalLine).join('')}`
  if (totals.list().some(({ verdict }) => verdict === 'junk')) {
    yield '\nThe history that junk replaced is still in the log. Print it with: dsh-tool-choice recover ID\n'
  }
}
