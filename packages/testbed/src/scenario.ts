/** One run of real dsh through the task, against a simulated provider. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { splitCheckpoint } from 'dsh-tool-choice'
import { type Dsh, hostFor, OLD_RELEASE } from './dsh/hosts.ts'
import type { InstallKind } from './dsh/installs.ts'
import type { Neighbour } from './dsh/neighbour-plugin.ts'
import { type PluginRow, Sandbox, type SandboxSettings, shimRow } from './dsh/sandbox.ts'
import {
  compactionsIn,
  type LogEvent,
  type LoggedCompaction,
  readLogEvents,
  sessionLogFiles,
} from './dsh/session-log.ts'
import { startWeb } from './dsh/web.ts'
import { SHIM_ENTRY } from './paths.ts'
import type { ProcessResult } from './process.ts'
import { type Exchange, type ProviderOptions, startProvider } from './simulator/provider.ts'
import { DEFAULT_STEPS, isWholeSummary, TASK_DONE, TASK_LOST, taskPrompt, writeTaskFiles } from './simulator/task.ts'

export interface Setup {
  install: InstallKind
  plugins: PluginRow[]
}

function neighbourRow(id: string, config: Neighbour): PluginRow {
  return { id, name: join(import.meta.dirname, 'dsh/neighbour-plugin.ts'), config }
}

export type SetupName = 'stock' | 'tools deleted' | 'patches alone' | 'shim alone' | 'both'

export const SETUPS: Record<SetupName, Setup> = {
  stock: { install: 'stock', plugins: [] },
  'tools deleted': { install: 'stock', plugins: [neighbourRow('delete-tools', { acts: 'deletes-tools' })] },
  'patches alone': { install: 'patched', plugins: [] },
  'shim alone': { install: 'stock', plugins: [shimRow()] },
  both: { install: 'patched', plugins: [shimRow()] },
}

export interface Task {
  /** How many notes the user asks for. */
  steps?: number
  /** More files for the working folder, by name. */
  files?: Record<string, string | Buffer>
  /** Runs it in `dsh web`, not headless. */
  web?: { closesStderr?: boolean; firstMessage?: string }
}

export interface TaskOptions extends Task, ProviderOptions, SandboxSettings {
  neighbour?: Neighbour
  /** For the setup's shim row, if it has one. */
  shimConfig?: Record<string, unknown>
}

/**
 * From worst to best. `junk`: something that is no summary replaced the history, or the task was silently lost.
 * `dies`: the task ended early. `model-free`: it finished with a model-free checkpoint. `kept`: it finished on summaries.
 */
export const OUTCOMES = ['junk', 'dies', 'model-free', 'kept'] as const
export type Outcome = (typeof OUTCOMES)[number]

export interface TaskRun extends ProcessResult {
  outcome: Outcome
  /** The wire. */
  exchanges: Exchange[]
  summaryRequests: Exchange[]
  /** The session log. */
  events: LogEvent[]
  compactions: LoggedCompaction[]
  prunedResults: number
}

const TIMEOUT_MS = 600_000

function outcomeOf(stdout: string, compactions: LoggedCompaction[]): Outcome {
  const checkpoints = compactions.flatMap(({ summary }) => (summary === undefined ? [] : splitCheckpoint(summary)))
  const savedJunk = checkpoints.some(({ summary, modelFree }) => !modelFree && !isWholeSummary(summary))
  if (savedJunk || stdout.includes(TASK_LOST)) return 'junk'
  if (!stdout.includes(TASK_DONE)) return 'dies'
  return checkpoints.some(({ modelFree }) => modelFree) ? 'model-free' : 'kept'
}

/** The last assistant message stands for stdout. If the server stops answering, the exit code is 1. */
async function promptInWeb(sandbox: Sandbox, dsh: Dsh, prompt: string, web: Task['web']): Promise<ProcessResult> {
  await using host = await startWeb(sandbox, dsh)
  const session = await host.createSession()
  if (web?.closesStderr) host.closeStderr()
  try {
    if (web?.firstMessage) await host.prompt(session, web.firstMessage)
    const answer = (await host.prompt(session, prompt)).findLast(({ type }) => type === 'assistant/message')
    return { exitCode: 0, stdout: JSON.stringify(answer?.data ?? ''), stderr: host.stderr() }
  } catch (error) {
    return { exitCode: 1, stdout: '', stderr: `${host.stderr()}${String(error)}\n` }
  }
}

/** Runs the task in a sandbox that points at the provider that records `exchanges`. */
export async function runTaskIn(sandbox: Sandbox, dsh: Dsh, exchanges: Exchange[], task: Task = {}): Promise<TaskRun> {
  const { steps = DEFAULT_STEPS, files = {}, web } = task
  writeTaskFiles(sandbox.cwd, steps)
  for (const [name, content] of Object.entries(files)) writeFileSync(join(sandbox.cwd, name), content)
  const result = await (web
    ? promptInWeb(sandbox, dsh, taskPrompt(steps), web)
    : sandbox.dsh(dsh, ['--profile', 'headless', taskPrompt(steps)], TIMEOUT_MS))
  const events = sessionLogFiles(sandbox.home).flatMap(readLogEvents)
  const compactions = compactionsIn(events)
  const prunedResults = events.filter(({ type }) => type === 'compaction/prune').length
  const summaryRequests = exchanges.filter(({ kind }) => kind === 'compaction')
  return {
    ...result,
    outcome: outcomeOf(result.stdout, compactions),
    exchanges,
    summaryRequests,
    events,
    compactions,
    prunedResults,
  }
}

export const isShimRow = ({ name }: PluginRow): boolean => name === SHIM_ENTRY

export async function runTask(setup: Setup, options: TaskOptions): Promise<TaskRun> {
  const { release = OLD_RELEASE, neighbour, shimConfig } = options
  const host = await hostFor(release, setup.install)
  const plugins = setup.plugins.map((row) => (shimConfig && isShimRow(row) ? { ...row, config: shimConfig } : row))
  if (neighbour) plugins.push(neighbourRow('neighbour', neighbour))
  using provider = await startProvider(options)
  using sandbox = new Sandbox({ ...options, baseURL: provider.baseURL, plugins })
  return await runTaskIn(sandbox, host, provider.exchanges, options)
}
