/** The last resort: a checkpoint that code builds when no model will. */
import { withCalls } from '../session/calls.ts'
import type { Entry } from '../session/entry.ts'
import { addressesIn } from '../session/addresses.ts'
import { clip } from '../text/condense/clip.ts'
import { escapeControls } from '../text/escape.ts'
import { cutMiddle, largestFitting } from '../text/fit.ts'
import { mask } from '../text/mask.ts'
import { quote } from '../text/quote.ts'
import { MODEL_FREE_OPENING, SUMMARY_LABEL } from './parts.ts'
import { lastGoodSummary } from './verdict.ts'

const STEP_CHARS = 160
/** The list of steps has one line for this many tokens of the window, within these bounds. */
const TOKENS_PER_STEP = 1000
const [MIN_STEPS, MAX_STEPS] = [8, 100]

const isStep = ({ kind }: Entry): boolean => kind === 'call' || kind === 'assistant'
/** The record has what came of these, and their arguments may be out of date. */
const RECORDED_TOOLS = new Set<string | undefined>(['exit_plan_mode', 'todo_write', 'create_goal', 'update_goal'])

/**
 * The last `count` steps, a line each, with credentials masked.
 * @param recall - the reader has the `recall_history` tool.
 */
export function lastSteps(history: readonly Entry[], count: number, recall = false): string[] {
  const addresses = recall ? addressesIn(history) : undefined
  const failed = new Set(Array.from(withCalls(history), ([{ isError }, call]) => isError && call))
  return history
    .filter(isStep)
    .slice(-count)
    .map((step) => {
      const text = RECORDED_TOOLS.has(step.tool) ? '' : step.text
      const detail = clip(mask(text, addresses?.(text)), STEP_CHARS).replace(/\s+/g, ' ')
      return escapeControls([step.tool ?? 'said:', detail, failed.has(step) && '(failed)'].filter(Boolean).join(' '))
    })
}

/**
 * The last good summary and the newest steps since, within `maxChars`; undefined if not even the notice fits. It is
 * built from the history each time and never from its predecessor, so it does not grow.
 * @param why - what kept the model from writing a summary.
 */
export function writeModelFree(
  history: readonly Entry[],
  why: string,
  windowTokens: number,
  maxChars: number,
  recall = false,
): string | undefined {
  const summary = lastGoodSummary(history)
  const since = history.slice((summary?.index ?? -1) + 1)
  const total = since.filter(isStep).length
  const maxSteps = Math.min(MAX_STEPS, Math.max(MIN_STEPS, Math.floor(windowTokens / TOKENS_PER_STEP)), total)
  const steps = lastSteps(since, maxSteps, recall)

  const render = (summaryChars: number, stepCount: number): string => {
    const label = `Steps already taken${summary ? ' since' : ''}, the last ${stepCount} of ${total}:`
    return [
      `${MODEL_FREE_OPENING}, because ${why}. The results of earlier steps are gone: read a file again before you rely on what it holds.`,
      summary && summaryChars > 0 && quote({ label: SUMMARY_LABEL, text: cutMiddle(summary.text, summaryChars) }),
      stepCount > 0 && quote({ label, text: steps.slice(-stepCount).join('\n') }),
    ]
      .filter(Boolean)
      .join('\n')
  }
  const stepsRoom = summary ? Math.max(maxChars / 2, maxChars - summary.text.length) : maxChars
  const stepCount = largestFitting(0, maxSteps, (count) => render(0, count).length <= stepsRoom) ?? 0
  const summaryChars = largestFitting(
    0,
    summary?.text.length ?? 0,
    (chars) => render(chars, stepCount).length <= maxChars,
  )
  return summaryChars === undefined ? undefined : render(summaryChars, stepCount)
}
