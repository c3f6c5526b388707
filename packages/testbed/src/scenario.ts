/** One headless run of real dsh through the task, against a simulated provider. */
import { join } from 'node:path'
import { type Dsh, hostFor, OLD_RELEASE } from './dsh/hosts.ts'
import type { InstallKind } from './dsh/installs.ts'
import { type PluginRow, Sandbox, type SandboxSettings, shimRow } from './dsh/sandbox.ts'
import { compactionsIn, type LoggedCompaction, readLogEvents, sessionLogFiles } from './dsh/session-log.ts'
import type { ProcessResult } from './process.ts'
import { type Exchange, type ProviderOptions, startProvider } from './simulator/provider.ts'
import { SUMMARY_SIGNATURE, TASK_DONE, TASK_PROMPT, writeTaskFiles } from './simulator/task.ts'

export interface Setup {
  install: InstallKind
  plugins: PluginRow[]
}

const DELETE_TOOLS: PluginRow = { id: 'delete-tools', name: join(import.meta.dirname, 'dsh/delete-tools-plugin.ts') }

export type SetupName = 'stock' | 'tools deleted' | 'patches alone' | 'shim alone' | 'both'

export const SETUPS: Record<SetupName, Setup> = {
  stock: { install: 'stock', plugins: [] },
  'tools deleted': { install: 'stock', plugins: [DELETE_TOOLS] },
  'patches alone': { install: 'patched', plugins: [] },
  'shim alone': { install: 'stock', plugins: [shimRow()] },
  both: { install: 'patched', plugins: [shimRow()] },
}

/** `kept`: the task finished on real summaries. `junk`: something else replaced the history. `fails`: neither. */
export type Outcome = 'kept' | 'junk' | 'fails'

export interface TaskRun extends ProcessResult {
  outcome: Outcome
  /** The wire. */
  exchanges: Exchange[]
  summaryRequests: Exchange[]
  /** The session log. */
  compactions: LoggedCompaction[]
}

function outcomeOf(stdout: string, compactions: LoggedCompaction[]): Outcome {
  const committed = compactions.flatMap(({ summary }) => summary ?? [])
  if (committed.some((summary) => !summary.includes(SUMMARY_SIGNATURE))) return 'junk'
  return committed.length > 0 && stdout.includes(TASK_DONE) ? 'kept' : 'fails'
}

/** Runs the task in a sandbox that points at the provider that records `exchanges`. */
export async function runTaskIn(sandbox: Sandbox, dsh: Dsh, exchanges: Exchange[]): Promise<TaskRun> {
  writeTaskFiles(sandbox.cwd)
  const result = await sandbox.dsh(dsh, ['--profile', 'headless', TASK_PROMPT])
  const compactions = compactionsIn(sessionLogFiles(sandbox.home).flatMap(readLogEvents))
  const summaryRequests = exchanges.filter(({ kind }) => kind === 'compaction')
  return { ...result, outcome: outcomeOf(result.stdout, compactions), exchanges, summaryRequests, compactions }
}

export async function runTask(setup: Setup, behaviour: ProviderOptions & SandboxSettings): Promise<TaskRun> {
  const host = await hostFor(behaviour.release ?? OLD_RELEASE, setup.install)
  using provider = await startProvider(behaviour)
  using sandbox = new Sandbox({ ...behaviour, baseURL: provider.baseURL, plugins: setup.plugins })
  return await runTaskIn(sandbox, host, provider.exchanges)
}
