/** The commands that read session logs. Neither writes to one. */
import type { Command } from 'commander'
import { escapeControls } from 'dsh-tool-choice'
import { UserError } from '../errors.ts'
import { readCompactions } from './audit/compactions.ts'
import { formatJson } from './audit/json.ts'
import { formatTable } from './audit/table.ts'
import { defaultLogFolder, findLogs } from './log/find.ts'
import { readHistory } from './recover/history.ts'
import { locateCheckpoint } from './recover/locate.ts'
import { formatMarkdown } from './recover/markdown.ts'
import { Terminal } from './terminal.ts'

const PATHS_HELP = 'session logs, or folders that hold them (default: $DSH_HOME/sessions, else ~/.dsh/sessions)'

function noLogsMessage(paths: readonly string[]): string {
  return paths.length > 0
    ? `Found no dsh session log at ${paths.join(', ')}. Give a session.jsonl or session.jsonl.zstd, or its folder.`
    : `Found no dsh session log in ${defaultLogFolder()}. If dsh keeps them elsewhere, set DSH_HOME or give the path.`
}

async function* audit(paths: readonly string[], json: boolean, terminal: Terminal): AsyncGenerator<string> {
  const logs = await findLogs(paths, terminal)
  if (logs.length === 0) {
    // Having no sessions yet is not a mistake, but naming a place without any is.
    if (paths.length > 0) throw new UserError(escapeControls(noLogsMessage(paths)))
    terminal.note(noLogsMessage(paths))
  }
  const compactions = readCompactions(logs, terminal.observe('Reading logs', logs))
  yield* json ? formatJson(compactions, terminal.warnings) : formatTable(compactions, logs.length)
}

async function* recover(
  id: string,
  paths: readonly string[],
  brief: boolean,
  terminal: Terminal,
): AsyncGenerator<string> {
  const logs = await findLogs(paths, terminal)
  if (logs.length === 0) throw new UserError(escapeControls(noLogsMessage(paths)))
  const checkpoint = await locateCheckpoint(id, logs, terminal.observe('Searching logs', logs))
  // The search has given this log's warnings.
  const { advance } = terminal.observe('Recovering', [checkpoint.log])
  yield* formatMarkdown(checkpoint, readHistory(checkpoint, { advance }), brief)
}

export function registerHistoryCommands(
  program: Command,
  terminal: Terminal = new Terminal(process.stdout, process.stderr),
): void {
  program
    .command('audit')
    .description('list past compactions, and say which ones failed or saved junk')
    .argument('[paths...]', PATHS_HELP)
    .option('--json', 'print JSON')
    .action((paths: string[], { json = false }: { json?: boolean }) => terminal.print(audit(paths, json, terminal)))
  program
    .command('recover')
    .description('print the history that a checkpoint replaced, as Markdown')
    .argument('<id>', 'a compaction id from `audit`; a unique prefix is enough')
    .argument('[paths...]', PATHS_HELP)
    .option('--brief', 'leave out tool results and reasoning, to fit a context window')
    .action((id: string, paths: string[], { brief = false }: { brief?: boolean }) =>
      terminal.print(recover(id, paths, brief, terminal)),
    )
}
