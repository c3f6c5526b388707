/** The answer to `/compaction`: a few lines, of which the first says whether anything needs doing. */
import type { Notice } from '../../host/chat.ts'
import type { Shared, StatusPart } from '../../host/child.ts'
import type { Trigger } from '../../host/pressure.ts'
import { isTimely } from '../../host/trigger.ts'
import type { Settings } from '../../options/config.ts'
import { formatNumber } from '../../text/counted.ts'
import { escapeControls } from '../../text/escape.ts'

type Options = Pick<Shared, 'settings' | 'problems'>

const MOST_URGENT_FIRST = ['loss', 'failure', 'crowding', 'option', 'cut', 'early']

function protection(settings: Settings): string {
  const off = (['record', 'lastResort'] as const).filter((option) => !settings[option])
  return off.length > 0 ? `Partly protected, with ${off.join(' and ')} turned off.` : 'Protected.'
}

export function optionsNotice({ problems, settings }: Options): Notice {
  return {
    headline: `Ignored: ${problems.join(' ')}`,
    why: `Options are set in cordis.patch.yml, and the others still apply. ${protection(settings)}`,
    isProblem: true,
  }
}

function startSentence({ start }: Trigger, isAutomatic: boolean): string {
  if (!isAutomatic) return 'Automatic compaction is off: run /compact before it is full.'
  if (!start) return 'Your compaction engine decides when to compact.'
  const byWhom = start.by === 'shim' ? ', by the shim, since dsh would never start it' : ''
  return `Compaction starts at ${formatNumber(start.tokens)}${byWhom}.`
}

export function windowStatus(
  trigger: Trigger | undefined,
  usedTokens: number | undefined,
  isAutomatic: boolean,
): StatusPart {
  if (!trigger || usedTokens === undefined)
    return { lines: ["Window: its size is known after the model's first reply."] }
  const { windowTokens, start } = trigger
  const percentOf = (tokens: number): number => Math.min(100, Math.round((100 * tokens) / windowTokens))
  const used = `Window: ${formatNumber(usedTokens)} of ${formatNumber(windowTokens)} tokens (${percentOf(usedTokens)}%).`
  const lines = [`${used} ${startSentence(trigger, isAutomatic)}`]
  if (start?.by !== 'dsh' || isTimely(start.tokens, windowTokens)) return { lines }
  const text = `dsh compacts at only ${percentOf(start.tokens)}% of the window. Run dsh-tool-choice status for the fix.`
  return { advice: { about: 'early', text }, lines }
}

export function overview({ settings, problems }: Options, parts: readonly StatusPart[]): string {
  const advice = parts.flatMap((part) => part.advice ?? [])
  if (problems.length > 0) advice.push({ about: 'option', text: 'An option is ignored: see below.' })
  advice.sort((a, b) => MOST_URGENT_FIRST.indexOf(a.about) - MOST_URGENT_FIRST.indexOf(b.about))
  const lines = [
    `${protection(settings)} ${advice[0]?.text ?? 'Nothing needs doing.'}`,
    ...parts.flatMap((part) => part.lines),
    ...problems.map((problem) => `Ignored: ${problem}`),
  ]
  return lines.map(escapeControls).join('\n')
}
