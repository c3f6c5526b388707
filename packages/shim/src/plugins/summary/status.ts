/** The lines of `/compaction` about a session's compactions so far. */
import { MODEL_FREE_OPENING } from '../../checkpoint/parts.ts'
import { isMaskedCopy, verdictOn } from '../../checkpoint/verdict.ts'
import type { StatusPart } from '../../host/types.ts'
import type { LoggedCompaction } from '../../session/entry.ts'
import { statusOf } from '../../session/errors.ts'
import { providerWords } from '../../session/provider-words.ts'
import type { Usage } from '../../session/types.ts'
import { cachedTokens, totalUsage, uncachedTokens } from '../../session/usage.ts'
import { counted, formatNumber } from '../../text/counted.ts'
import { excerptOf, inOneLine } from '../../text/escape.ts'
import { CAUSES, type Explanation } from './causes.ts'
import { causeInDshError, DSH_CAUSES } from './dsh-errors.ts'
import { causesInError, splitError } from './logged-error.ts'

/** What dsh does not log, counted from its start. */
export interface UnloggedCost {
  /** Of failed compactions. */
  usage: Usage | undefined
  /** Our estimate of the input of requests that were dropped before the provider counted them. */
  droppedTokens: number
}

const KINDS = [
  ['summary', 'summary', 'summaries'],
  ['model-free', 'model-free checkpoint', 'model-free checkpoints'],
  ['junk', 'junk reply saved as a summary', 'junk replies saved as summaries'],
  ['failed', 'failed compaction', 'failed compactions'],
] as const

/** A compaction that is running, was cancelled or sent nothing does not count. */
function wasTried({ end, saved }: LoggedCompaction): boolean {
  if (end === undefined || end.error === 'compaction was cancelled' || isMaskedCopy(saved)) return false
  return !causesInError(end.error ?? '').some((cause) => cause === 'paused' || cause === 'postponed')
}

/** The cause is found by its words, so the fix is the one that the chat's row gave. */
function explanationIn(text: string): Explanation | undefined {
  return Object.values(CAUSES).find(({ reason }) => text.includes(reason))
}

/** An error that went to dsh as it came, or that is dsh's own. Most of the first kind are an outage. */
function explanationOfOther(error: string): Explanation {
  const causes: Record<string, Explanation> = { ...CAUSES, ...DSH_CAUSES }
  const known = causes[causeInDshError(error) ?? '']
  if (known !== undefined) return known
  const status = statusOf({ code: '', message: error })
  if (status === 429 || status >= 500) return CAUSES.passing
  return { reason: 'of an error', fix: 'see to the error below, and run /compact' }
}

function troubleIn({ saved, end }: LoggedCompaction): { fix: string; why: string } | undefined {
  if (saved?.text.startsWith(MODEL_FREE_OPENING)) {
    const because = /, because [^.\n]*/.exec(saved.text)?.[0] ?? ''
    const { fix } = explanationIn(because) ?? CAUSES.passing
    return { fix, why: `No model wrote the last checkpoint${because}.` }
  }
  if (saved || end?.error === undefined) return undefined
  const { line, details } = splitError(end.error)
  const { reason, fix } = explanationIn(line) ?? explanationOfOther(line)
  const excerpt = inOneLine(details ? (/«([^«»]*)»[^«»]*$/.exec(details)?.[1] ?? '') : excerptOf(providerWords(line)))
  return {
    fix,
    why: `The last compaction failed, because ${reason}${excerpt && `: «${excerpt}»`}. Your history is kept.`,
  }
}

function cost(tried: readonly LoggedCompaction[], unlogged: UnloggedCost): string {
  const usage = totalUsage([unlogged.usage, ...tried.map(({ saved }) => saved?.usage)])
  const parts: string[] = []
  if (usage !== undefined) {
    const input = `${formatNumber(uncachedTokens(usage))} uncached, ${formatNumber(cachedTokens(usage))} cached`
    parts.push(`${input} and ${formatNumber(usage.outputTokens)} output tokens`)
  }
  if (unlogged.droppedTokens > 0) {
    parts.push(`about ${formatNumber(unlogged.droppedTokens)} input tokens that the provider did not count`)
  }
  return parts.length > 0 ? ` Estimated cost: ${parts.join(', and ')}.` : ''
}

/** From each compaction's start to its end, as dsh logged them. */
function wait(tried: readonly LoggedCompaction[]): string {
  let ms = 0
  for (const { startedAt, end } of tried)
    if (startedAt !== undefined && end?.time !== undefined) ms += end.time - startedAt
  return `You waited ${ms < 10_000 ? (ms / 1000).toFixed(1) : formatNumber(Math.round(ms / 1000))} s for ${tried.length === 1 ? 'it' : 'them'}.`
}

function tally(tried: readonly LoggedCompaction[]): string {
  const kinds = tried.map(({ saved }) => (saved ? verdictOn(saved).kind : 'failed'))
  const counts: string[] = []
  for (const [kind, one, many] of KINDS) {
    const count = kinds.filter((each) => each === kind).length
    if (count > 0) counts.push(counted(count, one, many))
  }
  return counts.join(', ')
}

export function compactionStatus(compactions: readonly LoggedCompaction[], unlogged: UnloggedCost): StatusPart {
  const tried = compactions.filter(wasTried)
  const last = tried.at(-1)
  if (last === undefined) return { lines: ['No compaction so far.'] }
  const soFar = `So far: ${tally(tried)}. ${wait(tried)}${cost(tried, unlogged)}`
  const trouble = troubleIn(last)
  if (trouble === undefined) return { lines: [soFar] }
  const text = `No summary came last time. To fix it, ${trouble.fix}.`
  return { advice: { about: 'failure', text }, lines: [soFar, trouble.why] }
}
