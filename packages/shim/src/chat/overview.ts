/** The answer to `/compaction`: a few lines, of which the first says whether anything needs doing. */
import { MODEL_FREE_OPENING } from '../checkpoint/parts.ts'
import { verdictOn } from '../checkpoint/verdict.ts'
import { splitError } from '../compaction/logged-error.ts'
import type { Trigger } from '../compaction/start.ts'
import type { LoggedCompaction } from '../conversation/entry.ts'
import type { Usage } from '../conversation/types.ts'
import { cachedTokens, totalUsage, uncachedTokens } from '../conversation/usage.ts'
import type { Settings } from '../options/config.ts'
import { counted, formatNumber } from '../text/counted.ts'
import { escapeControls } from '../text/escape.ts'
import { cutMiddle } from '../text/fit.ts'

const MAX_ERROR_CHARS = 600

export interface Situation {
  settings: Settings
  problems: readonly string[]
  automatic: boolean
  trigger: Trigger | undefined
  usedTokens: number | undefined
  compactions: readonly LoggedCompaction[]
  unlogged: Usage | undefined
  /** What `/compaction restore` would give back. */
  missing: string | undefined
}

function protection({ settings: { record, lastResort } }: Situation): string {
  const off = [!record && 'record', !lastResort && 'lastResort'].filter(Boolean).join(' and ')
  return off ? `Partly protected, with ${off} turned off.` : 'Protected.'
}

function advice({ missing, problems }: Situation, trouble: readonly string[]): string {
  if (missing) return 'Earlier compactions lost something: run /compaction restore.'
  if (trouble.length > 0) return 'The last compaction gave no summary: see below.'
  return problems.length > 0 ? 'An option is ignored: see below.' : 'Nothing needs doing.'
}

function window({ trigger, usedTokens, automatic }: Situation): string {
  if (!trigger || usedTokens === undefined) return "Window: its size is known after the model's first reply."
  const { windowTokens, start } = trigger
  const used = `Window: ${formatNumber(usedTokens)} of ${formatNumber(windowTokens)} tokens (${Math.round((100 * usedTokens) / windowTokens)}%).`
  if (!automatic) return `${used} Automatic compaction is off: run /compact before it is full.`
  if (!start) return `${used} Your compaction engine decides when to compact.`
  return `${used} Compaction starts at ${formatNumber(start.tokens)}${start.by === 'shim' ? ', by the shim, since dsh would never start it' : ''}.`
}

function past({ compactions, unlogged }: Situation): string {
  if (compactions.length === 0) return 'No compaction so far.'
  const kinds = compactions.map(({ saved }) => (saved ? verdictOn(saved).kind : 'failed'))
  const tally = (kind: (typeof kinds)[number], one: string, many?: string): string | [] => {
    const count = kinds.filter((each) => each === kind).length
    return count > 0 ? counted(count, one, many) : []
  }
  const tallies = [
    tally('summary', 'summary', 'summaries'),
    tally('model-free', 'checkpoint without a model', 'checkpoints without a model'),
    tally('junk', 'checkpoint that is no summary', 'checkpoints that are no summary'),
    tally('failed', 'failed try', 'failed tries'),
  ]
  const usage = totalUsage([unlogged, ...compactions.map(({ saved }) => saved?.usage)])
  const cost =
    usage &&
    ` Cost: ${formatNumber(uncachedTokens(usage))} uncached, ${formatNumber(cachedTokens(usage))} cached and ${formatNumber(usage.outputTokens)} output tokens.`
  return `So far: ${tallies.flat().join(', ')}.${cost ?? ''}`
}

function lastTrouble({ compactions }: Situation): string[] {
  const { saved, end } = compactions.at(-1) ?? {}
  const [checkpoint, error] = [saved?.text, end?.error]
  if (checkpoint?.startsWith(MODEL_FREE_OPENING)) {
    const why = checkpoint.slice(MODEL_FREE_OPENING.length, checkpoint.indexOf('.'))
    return [`No model wrote the last checkpoint${why}. To get summaries again, switch model or set the reroute option.`]
  }
  if (error === undefined) return []
  const { line, details } = splitError(error)
  return [`The last compaction failed: ${line}`, details]
    .filter(Boolean)
    .map((text) => cutMiddle(text, MAX_ERROR_CHARS))
}

export function overview(situation: Situation): string {
  const { missing, problems } = situation
  const trouble = lastTrouble(situation)
  return [
    `${protection(situation)} ${advice(situation, trouble)}`,
    window(situation),
    past(situation),
    ...trouble,
    ...(missing ? [`The model no longer sees ${missing}.`] : []),
    ...problems.map((problem) => `Ignored: ${problem}`),
  ]
    .map(escapeControls)
    .join('\n')
}
