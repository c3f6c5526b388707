/** One run of the task on sealed dsh, with a real model writing the summaries. */
import { join } from 'node:path'
import { CURRENT_RELEASE, hostFor } from '../dsh/hosts.ts'
import { type PluginRow, Sandbox, shimRow } from '../dsh/sandbox.ts'
import { compactionsIn, type LoggedCompaction, readLogEvents, sessionLogFiles } from '../dsh/session-log.ts'
import { type ModelReply, type ModelServer, startRelay } from './relay.ts'
import { CODEWORD, LAST_ANSWER, USER_WORDS, writeModules } from './task.ts'

export interface TrialOptions {
  setup: 'stock' | 'shim'
  seed: number
  /** The output cap of a summary request. */
  maxTokens: number
}

/** What the last request still held of the user's message. A task that `died` never got to its end. */
export type Fate = 'survived' | 'codeword only' | 'lost' | 'died'

export interface Trial extends TrialOptions {
  fate: Fate
  replies: ModelReply[]
  compactions: LoggedCompaction[]
  stderr: string
}

/** The task needs about 2,800 tokens, so with a cap of 448 it cannot finish unless it is compacted. */
const HISTORY_TOKENS = 2200
const TRIGGER_TOKENS = 1700
const RETAINED_TOKENS = 200
/** pi-ai keeps this much of every window free. */
const RESERVED_TOKENS = 4096
const PATIENCE_MS = 3_600_000
const SMALL_PROMPT: PluginRow = { id: 'small-prompt', name: join(import.meta.dirname, 'small-prompt-plugin.ts') }

function fateOf(stdout: string, lastPrompt: string): Fate {
  if (!stdout.includes(LAST_ANSWER)) return 'died'
  if (lastPrompt.includes(USER_WORDS)) return 'survived'
  return lastPrompt.includes(CODEWORD) ? 'codeword only' : 'lost'
}

export async function runTrial(server: ModelServer, options: TrialOptions): Promise<Trial> {
  const { setup, seed, maxTokens } = options
  const host = await hostFor(CURRENT_RELEASE)
  const contextWindow = RESERVED_TOKENS + HISTORY_TOKENS + maxTokens
  using relay = await startRelay(server, seed)
  using sandbox = new Sandbox({
    release: CURRENT_RELEASE,
    baseURL: relay.baseURL,
    contextWindow,
    modelSettings: { maxTokens },
    providerSettings: { streamIdleTimeoutMs: PATIENCE_MS },
  })
  const thresholdRatio = TRIGGER_TOKENS / contextWindow
  sandbox.setPatch([
    { id: 'compaction-basic', config: { headroomTokens: 0, maxTokens, thresholdRatio, retainTokens: RETAINED_TOKENS } },
    { insert: setup === 'shim' ? [SMALL_PROMPT, shimRow()] : [SMALL_PROMPT] },
  ])
  writeModules(sandbox.cwd)
  const { stdout, stderr } = await sandbox.dsh(host, ['--profile', 'headless', USER_WORDS], 2 * PATIENCE_MS)
  const compactions = compactionsIn(sessionLogFiles(sandbox.home).flatMap(readLogEvents))
  const fate = fateOf(stdout, relay.mainPrompts.at(-1) ?? '')
  return { ...options, fate, replies: relay.replies, compactions, stderr }
}
