/** The lines of `/compaction` about a session's compactions so far. Every figure is the log's. */
import { MODEL_FREE_OPENING } from '../../../checkpoint/parts.ts'
import { isMaskedCopy, verdictOn } from '../../../checkpoint/verdict.ts'
import type { StatusPart } from '../../../host/child.ts'
import type { LoggedCompaction } from '../../../session/entry.ts'
import { providerWords, statusOf } from '../../../session/errors.ts'
import { inputTokens, totalUsage } from '../../../session/size.ts'
import { counted, formatNumber } from '../../../text/counted.ts'
import { inOneLine, quoted } from '../../../text/escape.ts'
import { CAUSES, type Explanation } from '../causes.ts'
import { causesInError } from './logged-error.ts'

const KINDS = [
  ['summary', 'summary', 'summaries'],
  ['model-free', 'model-free checkpoint', 'model-free checkpoints'],
  ['junk', 'junk reply saved as a summary', 'junk replies saved as summaries'],
  ['failed', 'failed compaction', 'failed compactions'],
] as const

/** dsh's own errors and the shim's causes that are no fault: nothing was sent, or there was too little to summarize. */
const HARMLESS_ERROR = /^compaction was cancelled|^summary is not smaller/
const HARMLESS_CAUSES = ['paused', 'postponed', 'not-smaller']

/** Undefined for a compaction that is running, or that ended harmlessly with no checkpoint. */
function kindOf({ end, saved }: LoggedCompaction): (typeof KINDS)[number][0] | undefined {
  if (end === undefined || isMaskedCopy(saved)) return undefined
  if (saved !== undefined) return verdictOn(saved).kind
  const { error = '' } = end
  return HARMLESS_ERROR.test(error) || HARMLESS_CAUSES.includes(causesInError(error).at(-1) ?? '')
    ? undefined
    : 'failed'
}

/** The shim's own errors label their cause. Any other is dsh's or the provider's, and is quoted. */
function explain(error: string): Explanation & { words: string } {
  const causes: Partial<Record<string, Explanation>> = CAUSES
  const labelled = causes[causesInError(error).at(-1) ?? '']
  if (labelled !== undefined) return { ...labelled, words: /«([^«»]*)»[^«»]*$/.exec(error)?.[1] ?? '' }
  const words = providerWords(error)
  const status = statusOf({ code: '', message: error })
  if (status === 429 || status >= 500) return { ...CAUSES.passing, words }
  return { reason: 'of an error', fix: 'see to the error below, and run /compact', words }
}

function troubleIn({ saved, end }: LoggedCompaction): { fix: string; why: string } | undefined {
  if (saved?.text.startsWith(MODEL_FREE_OPENING)) {
    // The model reads this checkpoint, so its cause stands in words and has no label.
    const because = /, because [^.\n]*/.exec(saved.text)?.[0] ?? ''
    if (because.endsWith(CAUSES['not-smaller'].reason)) return undefined
    const { fix } = Object.values(CAUSES).find(({ reason }) => because.endsWith(reason)) ?? CAUSES.passing
    return { fix, why: `No model wrote the last checkpoint${because}.` }
  }
  if (saved !== undefined || end?.error === undefined) return undefined
  const { reason, fix, words } = explain(end.error)
  const quotation = words && `: ${quoted(inOneLine(words))}`
  return { fix, why: `The last compaction failed, because ${reason}${quotation}. Your history is kept.` }
}

function tally(compactions: readonly LoggedCompaction[]): string {
  const counts = KINDS.flatMap(([kind, one, many]) => {
    const count = compactions.filter((compaction) => kindOf(compaction) === kind).length
    return count > 0 ? counted(count, one, many) : []
  })
  return counts.join(', ') || 'no checkpoint'
}

/** From each start to its end, whatever came of it. */
function waitLine(compactions: readonly LoggedCompaction[]): string {
  let ms = 0
  for (const { startedAt, end } of compactions) {
    if (startedAt !== undefined && end?.time !== undefined) ms += end.time - startedAt
  }
  return `You waited ${ms < 10_000 ? (ms / 1000).toFixed(1) : formatNumber(Math.round(ms / 1000))} s.`
}

export function compactionStatus(compactions: readonly LoggedCompaction[]): StatusPart {
  if (compactions.length === 0) return { lines: ['No compaction so far.'] }
  let soFar = `So far: ${tally(compactions)}. ${waitLine(compactions)}`
  const usage = totalUsage(compactions.map(({ saved }) => saved?.usage))
  if (usage !== undefined) {
    soFar += ` Logged: ${formatNumber(inputTokens(usage))} input and ${formatNumber(usage.outputTokens)} output tokens.`
  }
  const last = compactions.findLast(kindOf)
  const trouble = last && troubleIn(last)
  if (trouble === undefined) return { lines: [soFar] }
  const text = `No summary came last time. To fix it, ${trouble.fix}.`
  return { advice: { about: 'failure', text }, lines: [soFar, trouble.why] }
}
