/** The audit for a person, a session at a time. */
import { escapeControls } from 'dsh-tool-choice'
import { counted } from '../../../../shim/src/internal.ts'
import { shortId } from '../log/select.ts'
import { localTime } from '../time.ts'
import { type Compaction, type Verdict, VERDICTS } from './compaction.ts'
import { type Entry, entriesOf } from './entries.ts'
import type { Session } from './session.ts'
import { tableOf } from './table.ts'

export interface TextOptions {
  /** Add a row for every compaction. */
  all: boolean
  /** The logs are not where `recover` looks by default. */
  namesFiles: boolean
  /** What was read, such as "3 sessions". */
  scope: string
  /** Asked last, when everything has been read. */
  hasWarnings: () => boolean
}

const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`)

function tally(compactions: readonly Compaction[]): string {
  const count = (verdict: Verdict): string[] => {
    const causes = compactions.filter((compaction) => compaction.verdict === verdict).map(({ cause }) => cause)
    if (causes.length === 0) return []
    if (verdict === 'ok') return [counted(causes.length, 'summary', 'summaries')]
    return [
      counted(causes.length, verdict, verdict) + (verdict === 'failed' ? ` (${[...new Set(causes)].join(', ')})` : ''),
    ]
  }
  return `${counted(compactions.length, 'compaction')}: ${VERDICTS.flatMap(count).join(', ')}`
}

function entryLines({ headline, compaction, lines }: Entry): string[] {
  return ['', `${headline} (${localTime(compaction.time)}, compaction ${shortId(compaction.id)})`, ...indented(lines)]
}

function sessionLines({ log, title, compactions }: Session, entries: readonly Entry[], all: boolean): string[] {
  return [
    `${title || 'Untitled'}${log.isSubagent ? ' (subagent)' : ''}`,
    ...indented([
      `${log.sessionId ?? log.file}${log.project === undefined ? '' : ` in ${log.project}`}`,
      tally(compactions),
      ...(all ? ['', ...tableOf(compactions)] : []),
      ...entries.flatMap(entryLines),
    ]),
  ]
}

/** Sessions that need the user come last, next to the prompt. The others are printed as they are read. */
export async function* formatText(sessions: AsyncIterable<Session>, options: TextOptions): AsyncGenerator<string> {
  const lost: string[] = []
  const troubled: string[] = []
  let compactions = 0
  for await (const session of sessions) {
    compactions += session.compactions.length
    const entries = entriesOf(session, options.namesFiles)
    const lines = sessionLines(session, entries, options.all).map((line) => escapeControls(line).trimEnd())
    const text = `${lines.join('\n')}\n\n`
    if (session.losses.some(({ restoredBy }) => !restoredBy)) lost.push(text)
    else if (entries.some(({ needsUser }) => needsUser)) troubled.push(text)
    else yield text
  }
  yield* [...troubled, ...lost]

  const findings = [
    lost.length > 0 && `${counted(lost.length, 'session lost its task', 'sessions lost their task')}.`,
    troubled.length > 0 && `${counted(troubled.length, 'session needs', 'sessions need')} a look.`,
    options.hasWarnings() && 'Not everything could be read; see the warnings.',
  ].filter(Boolean)
  const read = `${compactions > 0 ? counted(compactions, 'compaction') : 'No compactions'} in ${options.scope}.`
  yield `${[read, ...(findings.length === 0 && compactions > 0 ? ['Nothing to do.'] : findings)].join(' ')}\n`
}
