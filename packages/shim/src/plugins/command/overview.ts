/** The answer to `/compaction`: a few lines, of which the first says whether anything needs doing. */
import { MODEL_FREE_OPENING } from '../../checkpoint/parts.ts'
import { isMaskedCopy, verdictOn } from '../../checkpoint/verdict.ts'
import { CAUSES } from '../summary/causes.ts'
import { causesInError, splitError } from '../summary/logged-error.ts'
import type { Trigger } from '../../host/trigger.ts'
import type { LoggedCompaction } from '../../session/entry.ts'
import type { Usage } from '../../session/types.ts'
import { cachedTokens, totalUsage, uncachedTokens } from '../../session/usage.ts'
import type { Settings } from '../../options/config.ts'
import { counted, formatNumber } from '../../text/counted.ts'
import { escapeControls, excerptOf } from '../../text/escape.ts'
import { broughtBy, cutNotice, isPartial, keptLine } from '../restore/notices.ts'
import { inOneLine, protection } from '../summary/notices.ts'
import { CROWDED } from '../../chat/progress.ts'
import type { Losses } from '../restore/losses.ts'

export interface Situation {
  settings: Settings
  problems: readonly string[]
  automatic: boolean
  trigger: Trigger | undefined
  usedTokens: number | undefined
  compactions: readonly LoggedCompaction[]
  unlogged: Usage | undefined
  droppedTokens: number
  losses: Losses | undefined
  /** The next step brings the restore along. */
  restoring: boolean
  /** The chat has said that the fixed part of the request nearly fills the window. */
  crowded: boolean
}

interface Trouble {
  fix: string
  why: string
}

/** A compaction that is running, was cancelled or sent nothing does not count. */
function wasTried({ end, saved }: LoggedCompaction): boolean {
  const error = end?.error ?? ''
  const sentNothing = causesInError(error).some((cause) => cause === 'paused' || cause === 'postponed')
  return end !== undefined && error !== 'compaction was cancelled' && !sentNothing && !isMaskedCopy(saved)
}

/** The cause is found by its words, so the fix is the one that the chat's row gave. */
function troubleIn({ saved, end }: LoggedCompaction): Trouble | undefined {
  const causeIn = (text: string): { reason: string; fix: string } | undefined =>
    Object.values(CAUSES).find(({ reason }) => text.includes(reason))
  if (saved?.text.startsWith(MODEL_FREE_OPENING)) {
    const { reason, fix } = causeIn(saved.text.split('\n', 1).join('')) ?? CAUSES['not-checkpoint']
    return { fix, why: `No model wrote the last checkpoint, because ${reason}.` }
  }
  if (saved || end?.error === undefined) return undefined
  const { line, details } = splitError(end.error)
  const { reason, fix } = causeIn(line) ?? (/not smaller/.test(line) ? CAUSES['not-smaller'] : CAUSES.passing)
  const excerpt = inOneLine(details ? (/«([^«»]*)»[^«»]*$/.exec(details)?.[1] ?? '') : excerptOf(line))
  const because = details ? `, because ${reason}` : ''
  return { fix, why: `The last compaction failed${because}${excerpt && `: «${excerpt}»`}. Your history is kept.` }
}

function advice(situation: Situation, trouble: Trouble | undefined): string {
  const { losses, restoring, crowded, trigger, usedTokens = 0, problems, settings } = situation
  const { seen, restore } = losses ?? {}
  if (restore && restoring) return 'What compaction lost goes back to the model with your next message.'
  if (restore?.settles && settings.record) return 'An earlier compaction lost something: run /compaction restore.'
  if (trouble) return `No summary came last time. To fix it, ${trouble.fix}.`
  if (crowded && usedTokens >= (trigger?.start?.tokens ?? Infinity)) return CROWDED
  if (problems.length > 0) return 'An option is ignored: see below.'
  return seen && settings.record && isPartial(seen) ? cutNotice(seen)[0] : 'Nothing needs doing.'
}

function window({ trigger, usedTokens, automatic }: Situation): string {
  if (!trigger || usedTokens === undefined) return "Window: its size is known after the model's first reply."
  const { windowTokens, start } = trigger
  const used = `Window: ${formatNumber(usedTokens)} of ${formatNumber(windowTokens)} tokens (${Math.round((100 * usedTokens) / windowTokens)}%).`
  if (!automatic) return `${used} Automatic compaction is off: run /compact before it is full.`
  if (!start) return `${used} Your compaction engine decides when to compact.`
  return `${used} Compaction starts at ${formatNumber(start.tokens)}${start.by === 'shim' ? ', by the shim, since dsh would never start it' : ''}.`
}

/** dsh logs no usage for a failure or a dropped reply, so those count from its start. */
function cost(tried: readonly LoggedCompaction[], { unlogged, droppedTokens }: Situation): string {
  const usage = totalUsage([unlogged, ...tried.map(({ saved }) => saved?.usage)])
  const parts: string[] = []
  if (usage !== undefined) {
    const input = `${formatNumber(uncachedTokens(usage))} uncached, ${formatNumber(cachedTokens(usage))} cached`
    parts.push(`${input} and ${formatNumber(usage.outputTokens)} output tokens`)
  }
  if (droppedTokens > 0) parts.push(`about ${formatNumber(droppedTokens)} input tokens that the provider did not count`)
  return parts.length > 0 ? ` Estimated cost: ${parts.join(', and ')}.` : ''
}

function past(tried: readonly LoggedCompaction[], situation: Situation): string {
  if (tried.length === 0) return 'No compaction so far.'
  const kinds = tried.map(({ saved }) => (saved ? verdictOn(saved).kind : 'failed'))
  const countOf = (kind: (typeof kinds)[number], one: string, many?: string): string | [] => {
    const count = kinds.filter((each) => each === kind).length
    return count > 0 ? counted(count, one, many) : []
  }
  const counts = [
    countOf('summary', 'summary', 'summaries'),
    countOf('model-free', 'model-free checkpoint'),
    countOf('junk', 'junk reply saved as a summary', 'junk replies saved as summaries'),
    countOf('failed', 'failed compaction'),
  ]
  return `So far: ${counts.flat().join(', ')}.${cost(tried, situation)}`
}

function memory({ losses, restoring }: Situation): string[] {
  if (losses === undefined) return []
  const { seen, restore } = losses
  if (restore && restoring) return [`Your next message brings back ${broughtBy(restore)}`]
  return [
    (seen.whole + seen.masked > 0 || isPartial(seen)) && keptLine(seen),
    seen.stateCut && 'The lists of files and open work are cut short for space.',
    restore && `/compaction restore gives back ${restore.what}.`,
  ].filter((line) => typeof line === 'string')
}

export function overview(situation: Situation): string {
  const tried = situation.compactions.filter(wasTried)
  const trouble = tried.slice(-1).map(troubleIn)[0]
  return [
    `${protection(situation.settings)} ${advice(situation, trouble)}`,
    window(situation),
    past(tried, situation),
    ...(trouble ? [trouble.why] : []),
    ...memory(situation),
    ...situation.problems.map((problem) => `Ignored: ${problem}`),
  ]
    .map(escapeControls)
    .join('\n')
}
