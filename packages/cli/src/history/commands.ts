/** The commands that read session logs. Neither writes to one. */
import { existsSync } from 'node:fs'
import zlib from 'node:zlib'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { escapeControls } from 'dsh-tool-choice'
import { counted } from '../../../shim/src/internal.ts'
import { UserError } from '../errors.ts'
import { formatJson } from './audit/json.ts'
import { auditSessions } from './audit/sessions.ts'
import { formatText } from './audit/text.ts'
import { defaultLogFolder, findLogs } from './log/find.ts'
import type { SessionLog } from './log/identify.ts'
import { findSession } from './log/select.ts'
import { DEFAULT_TOKENS, formatBrief, MIN_TOKENS } from './recover/brief.ts'
import { select } from './recover/locate.ts'
import { formatMarkdown } from './recover/markdown.ts'
import { Terminal } from './terminal.ts'

interface AuditOptions {
  json?: boolean
  all?: boolean
  session?: string
  days?: number
}

interface RecoverOptions {
  brief?: boolean
  tokens: number
}

const PATHS_HELP = 'session logs, or folders that hold them (default: $DSH_HOME/sessions, else ~/.dsh/sessions)'
const DAY_MS = 24 * 60 * 60 * 1000

function noLogsMessage(paths: readonly string[]): string {
  return paths.length > 0
    ? `Found no dsh session log at ${paths.join(', ')}. Give a session.jsonl or session.jsonl.zstd, or its folder.`
    : `Found no dsh session log in ${defaultLogFolder()}. If dsh keeps them elsewhere, set DSH_HOME or give the path.`
}

function onlySession(id: string, logs: readonly SessionLog[]): SessionLog {
  const log = findSession(id, logs)
  if (log) return log
  throw new UserError(escapeControls(`No session's id starts with "${id}". Leave out --session to list the ids.`))
}

async function audit(paths: readonly string[], options: AuditOptions, terminal: Terminal): Promise<string[]> {
  const { json = false, all = false, session, days = Infinity } = options
  // What is wrong with other files says nothing about the one session.
  const found = await findLogs(paths, session === undefined || paths.length > 0 ? terminal : {})
  if (found.length === 0) {
    // Having no sessions yet is not a mistake, but naming a place without any is.
    if (paths.length > 0) throw new UserError(escapeControls(noLogsMessage(paths)))
    terminal.note(noLogsMessage(paths))
  }
  const since = Date.now() - days * DAY_MS
  const logs = (session === undefined ? found : [onlySession(session, found)]).filter((log) => log.modifiedAt >= since)
  const sessions = await auditSessions(logs, since, terminal.observe('Reading logs', logs))
  if (terminal.hasRejected) terminal.fail()
  if (json) return [formatJson(sessions, terminal.warnings)]
  const scope = counted(logs.length, 'session') + (days === Infinity ? '' : ` in the last ${counted(days, 'day')}`)
  return [formatText(sessions, { all, namesFiles: paths.length > 0, scope, hasWarnings: terminal.warnings.length > 0 })]
}

async function recover(
  id: string,
  paths: readonly string[],
  { brief, tokens }: RecoverOptions,
  terminal: Terminal,
): Promise<Iterable<string>> {
  const size = paths.find((path) => brief && /^\d+k?$/i.test(path) && !existsSync(path))
  if (size) throw new UserError(`${size} is no file. To set the size, write --tokens ${size}.`)
  const logs = await findLogs(paths, terminal)
  if (logs.length === 0) throw new UserError(escapeControls(noLogsMessage(paths)))
  const selection = await select(id, logs, terminal.observe('Reading logs', logs))
  return brief ? [formatBrief(selection, tokens)] : formatMarkdown(selection)
}

function parseDays(value: string): number {
  const days = Number(/^(\d+(?:\.\d+)?)\s*(?:d|days?)?$/i.exec(value)?.[1])
  if (days > 0) return days
  throw new InvalidArgumentError('Give a number of days, such as 7.')
}

function parseTokens(value: string): number {
  const [, digits, thousands] = /^(\d+)(k)?$/i.exec(value.replace(/[,_](?=\d{3}\b)/g, '')) ?? []
  const tokens = Number(digits) * (thousands ? 1000 : 1)
  if (tokens >= MIN_TOKENS && Number.isSafeInteger(tokens)) return tokens
  throw new InvalidArgumentError(`Give a whole number from ${MIN_TOKENS} up, such as 2000 or 8k.`)
}

function requireZstd(): void {
  if (!('zstdDecompressSync' in zlib))
    throw new UserError(`Reading logs needs Node 22.19 or later, not ${process.version}.`)
}

export function registerHistoryCommands(
  program: Command,
  terminal: Terminal = new Terminal(process.stdout, process.stderr),
): void {
  program
    .command('audit')
    .description('say which sessions lost their task to a compaction, and how to get it back')
    .argument('[paths...]', PATHS_HELP)
    .option('--session <id>', 'only this session; the start of its id is enough')
    .option('--days <n>', 'only the last n days', parseDays)
    .option('--all', 'add a row for every compaction')
    .option('--json', 'print JSON')
    .hook('preAction', requireZstd)
    .action((paths: string[], options: AuditOptions) => terminal.print(audit(paths, options, terminal)))
  program
    .command('recover')
    .description("print a session's history, or the part that one compaction replaced, as Markdown")
    .argument('<id>', 'a session or compaction id from `audit`; its first eight digits are enough')
    .argument('[paths...]', PATHS_HELP)
    .option('--brief', 'only your decisions, the files changed, the last good summary and the last steps, to paste')
    .addOption(
      new Option('--tokens <n>', 'the most that --brief may print')
        .argParser(parseTokens)
        .default(DEFAULT_TOKENS)
        .implies({ brief: true }),
    )
    .hook('preAction', requireZstd)
    .action((id: string, paths: string[], options: RecoverOptions) =>
      terminal.print(recover(id, paths, options, terminal)),
    )
}
