/** `pnpm start`: one task on real dsh, with and without the fix. */
import { runTask, SETUPS, type SetupName, type TaskRun } from '../scenario.ts'
import { CASES } from '../simulator/cases.ts'
import type { Exchange, ProviderOptions } from '../simulator/provider.ts'
import { SUMMARY_SIGNATURE, TASK_CODE } from '../simulator/task.ts'
import { formatTable } from '../table.ts'

const ROWS: readonly { label: string; setup: SetupName; expected: TaskRun['outcome'] }[] = [
  { label: 'stock', setup: 'stock', expected: 'junk' },
  { label: 'stock + shim', setup: 'shim alone', expected: 'kept' },
  { label: 'patched + shim', setup: 'both', expected: 'kept' },
]

/** A model that goes on with its task whenever it is allowed to call a tool. */
const provider: ProviderOptions = {
  answerCompaction: (request) => (request.callable ? CASES.preamble : CASES.obedient).answerCompaction(request),
}

function describeRequest({ body, forbidsCalls }: Exchange): string {
  return `${body.tools?.length ?? 'no'} tools${forbidsCalls ? ', tool_choice none' : ''}`
}

function describeText(text: string | undefined): string {
  if (text === undefined) return 'nothing'
  return text.includes(SUMMARY_SIGNATURE) ? 'a summary' : JSON.stringify(text)
}

function rowFor(label: string, run: TaskRun): string[] {
  const [first] = run.summaryRequests
  if (first === undefined) throw new Error(`dsh (${label}) ended before it compacted:\n${run.stderr}`)
  const { prompt_tokens: tokens, prompt_tokens_details: details } = first.usage
  return [
    label,
    describeRequest(first),
    `${Math.round((100 * details.cached_tokens) / tokens)}%`,
    first.answer.call ? 'text + a tool call' : describeText(first.answer.text),
    describeText(run.compactions[0]?.summary),
    run.stdout.includes(TASK_CODE) ? 'survived' : 'LOST',
  ]
}

console.log('Real dsh reads 12 files and compacts on the way. The provider and its cache are simulated.\n')
const rows: string[][] = []
for (const { label, setup, expected } of ROWS) {
  const run = await runTask(SETUPS[setup], provider)
  rows.push(rowFor(label, run))
  if (run.outcome !== expected) process.exitCode = 1
}
console.log(formatTable(['dsh', 'Sent', 'Cached', 'Came back', 'Saved over the history', 'Task'], rows))
