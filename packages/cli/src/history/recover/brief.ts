/** Writes the gist of a history within a size. The user's words come first, and the other sections share the rest. */
import { counted } from '../wording.ts'
import { clip, largestThatFits, sizeOf } from './fit.ts'
import type { Gist } from './gist.ts'
import type { Target } from './locate.ts'
import { origin } from './markdown.ts'
import { fenced, type Part, render } from './parts.ts'

export const DEFAULT_TOKENS = 4000
export const MIN_TOKENS = 500
/** Holds for code and for Chinese. English prose takes about four. */
export const BYTES_PER_TOKEN = 3

/** Cutting a text shorter than this leaves too little of it to be of use. */
const MIN_TEXT_BYTES = 400
/** Of the room, when the user's words do not fit whole. */
const USER_SHARE = 0.75
/** Of what is left after the user's words. */
const FILES_SHARE = 0.25
const MAX_ORIGIN_BYTES = 300

const rendered = (part: Part): string => [...render(part)].join('')

/** The first message and the newest ones, `count` in all, each cut to `maxBytes`. */
function userSection(messages: readonly string[], count: number, maxBytes: number): string {
  if (messages.length === 0) return ''
  const message = (index: number): string =>
    `\nMessage ${index + 1}:${rendered(fenced(clip(messages[index]!, maxBytes)))}`
  const leftOut = messages.length - count
  const newest = Array.from({ length: count - 1 }, (_, index) => message(leftOut + 1 + index))
  const note = leftOut > 0 ? `\n[${counted(leftOut, 'message')} left out]\n` : ''
  return `\n## What the user wrote, oldest first\n${message(0)}${note}${newest.join('')}`
}

function fitUserSection(messages: readonly string[], room: number): string {
  const whole = userSection(messages, messages.length, Infinity)
  if (sizeOf(whole) <= room) return whole
  const share = Math.floor(room * USER_SHARE)
  const fits = (count: number, maxBytes: number): boolean => sizeOf(userSection(messages, count, maxBytes)) <= share
  const floor = Math.min(MIN_TEXT_BYTES, Math.floor(share / 6))
  const count = largestThatFits(1, Math.min(messages.length, share), (value) => fits(value, floor))
  return userSection(
    messages,
    count,
    largestThatFits(floor, share, (value) => fits(count, value)),
  )
}

/** As many of the last lines as fit. */
function fitList(title: string, lines: readonly string[], room: number): string {
  const section = (count: number): string => {
    if (count === 0) return ''
    const note = count < lines.length ? [`[${counted(lines.length - count, 'earlier line')} left out]`] : []
    return `\n## ${title}\n${rendered(fenced([...note, ...lines.slice(-count)].join('\n')))}`
  }
  if (sizeOf(section(lines.length)) <= room) return section(lines.length)
  return section(largestThatFits(0, lines.length, (count) => sizeOf(section(count)) <= room))
}

function fitSummary(summary: string | undefined, room: number): string {
  if (summary === undefined) return ''
  const section = (maxBytes: number): string =>
    `\n## The last good summary\n${rendered(fenced(clip(summary, maxBytes)))}`
  const text = section(largestThatFits(MIN_TEXT_BYTES, room, (maxBytes) => sizeOf(section(maxBytes)) <= room))
  return sizeOf(text) <= room ? text : ''
}

export function formatBrief(target: Target, gist: Gist, tokens: number): string {
  let text = `# Recovered history

This is the short form of an earlier conversation, to use as background. Tool results are left out, so read a file \
again before you change it.${gist.hasGap ? ' Part of the log could not be read.' : ''}

${clip(origin(target), MAX_ORIGIN_BYTES)}`
  const room = (): number => tokens * BYTES_PER_TOKEN - sizeOf(text)
  text += fitUserSection(gist.userMessages, room())
  text += fitList('Files written or edited', gist.files, room() * FILES_SHARE)
  text += fitSummary(gist.summary, room())
  return text + fitList("The assistant's last steps", gist.steps, room())
}
