/** The ways in which a run falls short of its case's right result. */
import { splitCheckpoint } from 'dsh-tool-choice'
import { sum } from '../numbers.ts'
import type { TaskRun } from '../scenario.ts'
import type { Case, Limits } from '../simulator/cases/case.ts'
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

function limitChecks(run: TaskRun, limits: Limits, stockTokens: number): Check[] {
  const requests = run.summaryRequests
  const checkpoints = checkpointsOf(run)
  const unseen = limits.wholeHistory ? notesNeverShown(run) : []
  const lastOpener = requests.find(({ step }) => step === requests.at(-1)?.step)
  const coldest = Math.max(0, ...requests.map(({ uncachedTokens }) => uncachedTokens))
  const largest = Math.max(0, ...checkpoints.map(({ length }) => tokensIn(length)))
  return [
    atMost(limits.requests, requests.length, 'summary requests'),
    atMost(limits.checkpoints, checkpoints.length, 'checkpoints'),
    [!limits.untouched || checkpoints.length + run.prunedResults === 0, 'history was given up'],
    atMost(limits.extraRequests, requests.length - checkpoints.length, 'extra summary requests'),
    atMost(limits.uncachedTokens, coldest, 'uncached tokens in a summary request'),
    atMost(limits.costRatio, uncachedTokensOf(run) / stockTokens, "times stock's uncached tokens"),
    atMost(limits.checkpointTokens, largest, 'tokens in a checkpoint'),
    [unseen.length === 0, `no summary saw all of notes ${unseen.join(', ')}`],
    [!limits.endsCached || lastOpener?.hasTools === true, 'the last compaction did not start with the cached request'],
  ]
}

/** What the shim promises in every case. */
function shimChecks(run: TaskRun, { steps = DEFAULT_STEPS, limits = {}, right }: Case): Check[] {
  const task = taskPrompt(steps)
  const saved = run.compactions.flatMap(({ summary, ...rest }) =>
    summary === undefined ? [] : { ...rest, ...splitCheckpoint(summary) },
  )
  const written = saved.filter(({ modelFree }) => !modelFree)
  const replies = new Set(run.summaryRequests.map(({ answer }) => answer.text?.trim()))
  const lastMain = run.exchanges.findLast(({ kind }) => kind === 'main')
  const logged = written.map(({ usage }) => (usage?.inputTokens ?? 0) + (usage?.cacheReadTokens ?? 0))
  const reported = sum(billed(run.summaryRequests).map(({ usage }) => usage.prompt_tokens))
  return [
    [right === 'dies' || lastMain?.prompt.includes(task) === true, "the user's words are not in the last request"],
    [saved.every(({ record }) => record !== undefined), 'a checkpoint has no record'],
    [saved.length === 0 || saved.at(-1)?.record?.split(task).length === 2, 'the task is not once in the last record'],
    [written.every(({ summary }) => replies.has(summary.trim())), 'a summary was not saved unchanged'],
    [logged.every((tokens) => tokens > 0), 'a summary was logged with zero usage'],
    [sum(logged) <= reported, 'the log holds more usage than the provider reported'],
    [run.stderr.includes(limits.warning ?? ''), `no warning names ${limits.warning}`],
    [written.every(({ model }) => model === (limits.summarizedBy ?? 'stub')), 'the wrong model wrote a summary'],
  ]
}

/** Empty for a right run. `stockTokens` is needed only for a case with a `costRatio`. */
export function missesOf(run: TaskRun, row: Case, hasShim: boolean, stockTokens: number): string[] {
  const { right = 'kept', limits = {} } = row
  if (run.outcome !== right) return [`${run.outcome}, not ${right}`]
  return failed([...limitChecks(run, limits, stockTokens), ...(hasShim ? shimChecks(run, row) : [])])
}
