/** The assistant's steps, a line each. They need no knowledge of any tool. */
import { fieldsIn, withCalls } from '../session/calls.ts'
import type { Entry } from '../session/entry.ts'
import { clip } from '../text/condense/clip.ts'
import { escapeControls } from '../text/escape.ts'

export interface Step {
  /** `SAID` for the assistant's own words. */
  tool: string
  /** A call's main argument, or what was said. */
  detail: string
  hasFailed: boolean
}

export const SAID = 'said'

const DETAIL_CHARS = 100
/** Where a call has one of these, it says the most about it. */
const MAIN_ARGUMENTS = ['command', 'cmd', 'file_path', 'pattern', 'query', 'url', 'path']
/** The record has what came of these, and their arguments may be out of date. */
const RECORDED_TOOLS = ['ask_user_question', 'exit_plan_mode', 'todo_write', 'create_goal', 'update_goal']
/** From this many calls of one tool in a row, they share a line. */
const FOLDED_FROM = 3
/** To dsh a command that fails is no error. Its shells end the result with this, which is not translated. */
const FAILED_COMMAND = /^\[(?:exit code: -?[1-9]\d*|killed by signal: \w+)\]$/

export function failedCallsIn(history: readonly Entry[]): Set<Entry> {
  const failed = new Set<Entry>()
  for (const [{ isError, text }, call] of withCalls(history)) {
    if (call === undefined) continue
    if (isError || FAILED_COMMAND.test(text.slice(text.lastIndexOf('\n') + 1))) failed.add(call)
  }
  return failed
}

function mainArgument({ tool = '', text }: Entry): string {
  if (RECORDED_TOOLS.includes(tool)) return ''
  const fields = fieldsIn(text)
  const [main, second] = MAIN_ARGUMENTS.map((name) => fields[name]).filter((value) => typeof value === 'string')
  if (main !== undefined) return second === undefined ? main : `${main} ${second}`
  const values = Object.values(fields)
  if (values.length === 0) return ''
  return values.length === 1 && typeof values[0] === 'string' ? values[0] : text
}

export function stepOf(entry: Entry, hasFailed: boolean): Step {
  if (entry.kind === 'assistant') return { tool: SAID, detail: entry.text, hasFailed }
  return { tool: entry.tool ?? '', detail: mainArgument(entry), hasFailed }
}

/** @param masked - a detail that has been masked whole, since a credential that is cut looks like none. */
export function shortDetail(masked: string): string {
  return escapeControls(clip(masked.replace(/\s+/g, ' ').trim(), DETAIL_CHARS))
}

function outcomeOf({ detail, hasFailed }: Step): string {
  return hasFailed ? `${detail} (failed)`.trimStart() : detail
}

/** Outcomes that read alike, one after another, stand once with their count. */
function counted(outcomes: readonly string[]): string[] {
  const repeats: { outcome: string; count: number }[] = []
  for (const outcome of outcomes) {
    const last = repeats.at(-1)
    if (last?.outcome === outcome) last.count++
    else repeats.push({ outcome, count: 1 })
  }
  return repeats.map(({ outcome, count }) => (count === 1 ? outcome : `${outcome} (${count} times)`.trimStart()))
}

export function stepLines(steps: readonly Step[]): string[] {
  const runs: Step[][] = []
  for (const step of steps) {
    const run = runs.at(-1)
    if (run?.[0]?.tool === step.tool) run.push(step)
    else runs.push([step])
  }
  return runs.flatMap((run) => {
    const tool = escapeControls(run[0]?.tool ?? '')
    const outcomes = counted(run.map(outcomeOf))
    const lines = outcomes.length < FOLDED_FROM ? outcomes : [outcomes.filter(Boolean).join(' · ')]
    return lines.map((line) => (line === '' ? tool : `${tool}: ${line}`))
  })
}
