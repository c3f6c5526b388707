/** `pnpm start`: one task on real dsh, with and without the fix. */
import { splitCheckpoint } from 'dsh-tool-choice'
import { formOf } from '../cases/trace.ts'
import { CURRENT_RELEASE } from '../dsh/hosts.ts'
import { runTask, type SetupName, SETUPS, type TaskRun } from '../scenario.ts'
import { sentenceAndCall, summary, when } from '../simulator/cases/case.ts'
import type { Exchange, ProviderOptions } from '../simulator/provider.ts'
import { isWholeSummary } from '../simulator/task.ts'
import { formatTable } from '../table.ts'

const callsWhenItMay = when(({ callable }) => callable, sentenceAndCall)
const PROVIDERS = {
  summarizes: { answerCompaction: summary },
  'calls tools': { answerCompaction: callsWhenItMay },
} satisfies Record<string, ProviderOptions>

const RUNS: readonly [label: string, setup: SetupName, provider: keyof typeof PROVIDERS][] = [
  ['stock', 'stock', 'calls tools'],
  ['shim', 'shim alone', 'summarizes'],
  ['shim', 'shim alone', 'calls tools'],
  ['shim + patches', 'both', 'calls tools'],
]

function describeRequest(exchange: Exchange, number: number): string[] {
  const { prompt_tokens: tokens, prompt_tokens_details: details } = exchange.usage
  const cached = `${Math.round((100 * details.cached_tokens) / tokens)}%`
  return [String(number), formOf(exchange), cached, exchange.answer.call ? 'text + a call' : 'a summary']
}

function describeEnd({ outcome, compactions }: TaskRun): string {
  const saved = splitCheckpoint(compactions[0]?.summary ?? '').summary
  if (!isWholeSummary(saved)) return `LOST: saved ${JSON.stringify(saved)}`
  return outcome === 'kept' ? 'survived' : 'LOST'
}

console.log(
  `Real dsh ${CURRENT_RELEASE} reads 12 files and compacts on the way. The provider and its cache are simulated.`,
)
console.log('Each line is one summary request. A gated one has no tools, and the history as plain text.\n')
const rows: string[][] = []
for (const [label, setup, provider] of RUNS) {
  const run = await runTask(SETUPS[setup], { ...PROVIDERS[provider], release: CURRENT_RELEASE })
  const steps = [...new Set(run.summaryRequests.map(({ step }) => step))].slice(0, 2)
  const requests = run.summaryRequests.filter(({ step }) => steps.includes(step))
  if (requests.length === 0) throw new Error(`dsh (${label}) ended before it compacted:\n${run.stderr}`)
  for (const request of requests) {
    const names = request === requests[0] ? [label, provider] : ['', '']
    const end = request === requests.at(-1) ? describeEnd(run) : ''
    rows.push([...names, ...describeRequest(request, steps.indexOf(request.step) + 1), end])
  }
  if (run.outcome !== (setup === 'stock' ? 'junk' : 'kept')) process.exitCode = 1
}
console.log(formatTable(['dsh', 'Provider', 'Compaction', 'Sent', 'Cached', 'Came back', 'Task'], rows))
