/** The ways in which a run falls short of its case's right result. */
import type { TokenUsage } from '@deepseek-ai/dsh-llm'
import { splitCheckpoint } from 'dsh-tool-choice'
import { sum } from '../numbers.ts'
import type { TaskRun } from '../scenario.ts'
import type { Case } from '../simulator/cases/case.ts'
import { type Exchange, tokensIn } from '../simulator/provider.ts'
import { DEFAULT_STEPS, isWholeSummary, lastNoteRead, showsWholeNote, taskPrompt } from '../simulator/task.ts'

/** Whether all is well, and what to say if not. */
type Check = [holds: boolean, miss: string]

const failed = (checks: Check[]): string[] => checks.filter(([holds]) => !holds).map(([, miss]) => miss)
const billed = (exchanges: Exchange[]): Exchange[] => exchanges.filter(({ answer }) => !answer.error)

export const checkpointsOf = ({ compactions }: TaskRun): string[] => compactions.flatMap(({ summary }) => summary ?? [])

/** The input tokens of the whole session that the provider did not serve from its cache. A refusal costs none. */
export function uncachedTokensOf({ exchanges }: TaskRun): number {
  return sum(billed(exchanges).map(({ uncachedTokens }) => uncachedTokens))
}

function atMost(limit: number | undefined, value: number, unit: string): Check {
  return [limit === undefined || value <= limit, `${Number(value.toFixed(3))} ${unit}, over the limit of ${limit}`]
}

function notesNeverShown({ summaryRequests }: TaskRun): number[] {
  const prompts = summaryRequests.filter(({ answer }) => isWholeSummary(answer.text ?? '')).map(({ prompt }) => prompt)
  const notes = Array.from({ length: Math.max(1, ...prompts.map(lastNoteRead)) }, (_, index) => index + 1)
  return notes.filter((note) => !prompts.some((prompt) => showsWholeNote(prompt, note)))
}

const mainsOf = ({ exchanges }: TaskRun): Exchange[] => exchanges.filter(({ kind }) => kind === 'main')
const inputOf = (usage?: TokenUsage): number => (usage?.inputTokens ?? 0) + (usage?.cacheReadTokens ?? 0)

function logsUsageAsReported(run: TaskRun): boolean {
  const reported = new Set(billed(mainsOf(run)).map(({ usage }) => usage.prompt_tokens))
  const replies = run.events.filter(({ type }) => type === 'assistant/message')
  return replies.every(({ data }) => reported.has(inputOf(data.usage as TokenUsage)))
}

function keepsRules(run: TaskRun, { files = {} }: Case): boolean {
  const rules = JSON.stringify(String(files['AGENTS.md']).trim()).slice(1, -1)
  return mainsOf(run).every(({ prompt, answer }) => !answer.error && prompt.includes(rules))
}

function hasMessageOfShim({ events }: TaskRun): boolean {
  return events.some(({ type, data }) => type === 'user/message' && JSON.stringify(data.source).includes('tool-choice'))
}

function limitChecks(run: TaskRun, row: Case, stockTokens: number): Check[] {
  const { limits = {} } = row
  const requests = run.summaryRequests
  const checkpoints = checkpointsOf(run)
  const unseen = limits.wholeHistory ? notesNeverShown(run) : []
  const lastOpener = requests.find(({ step }) => step === requests.at(-1)?.step)
  const coldest = Math.max(0, ...requests.map(({ uncachedTokens }) => uncachedTokens))
  const largest = Math.max(0, ...checkpoints.map(({ length }) => tokensIn(length)))
  return [
    atMost(limits.requests, requests.length, 'summary requests'),
    atMost(limits.tries, new Set(requests.map(({ step }) => step)).size, 'tries'),
    atMost(limits.checkpoints, checkpoints.length, 'checkpoints'),
    [!limits.untouched || checkpoints.length + run.prunedResults === 0, 'history was given up'],
    atMost(limits.extraRequests, requests.length - checkpoints.length, 'extra summary requests'),
    atMost(limits.uncachedTokens, coldest, 'uncached tokens in a summary request'),
    atMost(limits.costRatio, uncachedTokensOf(run) / stockTokens, "times stock's uncached tokens"),
    atMost(limits.checkpointTokens, largest, 'tokens in a checkpoint'),
    [unseen.length === 0, `no summary saw all of notes ${unseen.join(', ')}`],
    [!limits.endsCached || lastOpener?.hasTools === true, 'the last compaction did not start with the cached request'],
    [!limits.usageAsReported || logsUsageAsReported(run), 'the log holds a count that the provider never gave'],
    [!limits.keepsRules || keepsRules(run, row), 'a main request was refused, or lacks AGENTS.md'],
    [!limits.unmended || !hasMessageOfShim(run), 'the shim added a message'],
  ]
}

/** What the shim promises in every case. */
function shimChecks(run: TaskRun, { steps = DEFAULT_STEPS, limits = {}, right, shimConfig }: Case): Check[] {
  const task = taskPrompt(steps)
  const saved = run.compactions.flatMap(({ summary, ...rest }) =>
    summary === undefined ? [] : { ...rest, ...splitCheckpoint(summary) },
  )
  const written = saved.filter(({ modelFree }) => !modelFree)
  const replies = new Set(run.summaryRequests.map(({ answer }) => answer.text?.trim()))
  // With no record, nothing marks where the summary ends and the shim's last paragraph, about recall, begins.
  const summaries = written.map(({ summary }) => summary.replace(/\n\n.*recall_history.*$/, '').trim())
  const lastMain = mainsOf(run).at(-1)
  const logged = written.map(({ usage }) => inputOf(usage))
  const reported = sum(billed(run.summaryRequests).map(({ usage }) => usage.prompt_tokens))
  const recordChecks: Check[] = [
    [right === 'dies' || lastMain?.prompt.includes(task) === true, "the user's words are not in the last request"],
    [saved.every(({ record }) => record !== undefined), 'a checkpoint has no record'],
    [saved.length === 0 || saved.at(-1)?.record?.split(task).length === 2, 'the task is not once in the last record'],
  ]
  return [
    ...(shimConfig?.record === false ? [] : recordChecks),
    [summaries.every((summary) => replies.has(summary)), 'a summary was not saved unchanged'],
    [logged.every((tokens) => tokens > 0), 'a summary was logged with zero usage'],
    [sum(logged) <= reported, 'the log holds more usage than the provider reported'],
    [run.stderr.includes(limits.warning ?? ''), `no warning names ${limits.warning}`],
    [written.every(({ model }) => model === (limits.summarizedBy ?? 'stub')), 'the wrong model wrote a summary'],
  ]
}

/** Empty for a right run. `stockTokens` is needed only for a case with a `costRatio`. */
export function missesOf(run: TaskRun, row: Case, hasShim: boolean, stockTokens: number): string[] {
  const { right = 'kept', mayDie } = row
  if (run.outcome !== right && !(mayDie && run.outcome === 'dies')) return [`${run.outcome}, not ${right}`]
  return failed([...limitChecks(run, row, stockTokens), ...(hasShim ? shimChecks(run, row) : [])])
}
