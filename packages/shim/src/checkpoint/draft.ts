/** The record before it is fitted to its budget: masked, with each item's part in the order of what gives way. */
import type { Lasting } from '../session/lasting.ts'
import { addressOf } from '../session/passages.ts'
import { cutPoint } from '../text/condense/clip.ts'
import { escapeControls } from '../text/escape.ts'
import { cutMiddle } from '../text/fit.ts'
import { mask } from '../text/mask.ts'
import type { Facts } from './facts.ts'
import { isFromUser, isRequest, type Item, type ReplyItem, type RequestItem, type StepItem } from './items.ts'
import { shortDetail } from './steps.ts'

/** An older reply keeps enough for the conclusion or the question at its end. The summary tells the rest. */
const OLDER_REPLY_CHARS = 140
/** An older report keeps enough for a subagent's or a job's verdict. */
const OLDER_REPORT_CHARS = 400
/** "The second" means nothing without the list of choices that it answers. */
const ANSWERED_REPLY_CHARS = 2400
/** A message of about five words, in any script, has its meaning from the reply before it. */
const SHORT_MESSAGE = { chars: 25, bytes: 32 }
/** Words that are sent more often, such as "Go on.", are a habit and no choice. Only the newest keep their replies. */
const MAX_SAME_MESSAGES = 2

/** A text within so many characters, with its middle cut if need be. */
export type Cuttable = (chars: number) => string

export interface DraftRequest {
  kind: 'request'
  item: RequestItem
  text: Cuttable
  question: Cuttable
  attachments: Cuttable
  /** A message in a turn that an earlier one began. */
  isAdded: boolean
  /** The task rests on a key request, so that is cut last and never left out. */
  isKey: boolean
}

export interface DraftReply {
  kind: 'reply'
  item: ReplyItem
  text: Cuttable
  /** The current request answers this reply. */
  isKey: boolean
  /** A very short message answers this reply. */
  isChosenFrom: boolean
}

export type DraftItem = DraftRequest | DraftReply | StepItem

export interface Draft {
  items: DraftItem[]
  lists: [name: keyof Lasting, text: Cuttable][]
}

/** The requests of the last turn, unless it is over and the next one has begun or is yet to come. */
function currentRequests(items: readonly Item[]): RequestItem[] {
  const requests = items.filter(isRequest).filter(({ origin }) => origin !== 'goal')
  const last = requests.at(-1)
  if (last === undefined) return []
  if (last.turn === undefined) return [last]
  return last.turn.ending === 'running' ? requests.filter(({ turn }) => turn === last.turn) : []
}

/** The first request, the newest goal and plan, and the first and the newest request of the last turn. */
function keyRequests(items: readonly Item[]): Set<Item | undefined> {
  const requests = items.filter(isRequest)
  const last = requests.findLast(({ origin }) => origin !== 'goal')
  return new Set([
    requests[0],
    requests.findLast(({ origin }) => origin === 'goal'),
    requests.findLast(({ origin }) => origin === 'plan-approval'),
    requests.find(({ turn }) => turn !== undefined && turn === last?.turn),
    requests.findLast(isFromUser),
    last,
  ])
}

/**
 * Whatever comes next answers the last reply. The user may also mean the last one that they got in full: a turn that
 * broke off, a subagent's report or a goal's round may stand in between.
 */
function answeredReplies(items: readonly Item[], current: readonly Item[]): Set<Item | undefined> {
  const before = current[0] === undefined ? items : items.slice(0, items.indexOf(current[0]))
  const replies = before.filter((item) => item.kind === 'reply')
  if (current.length > 0 && !current.some(isFromUser)) return new Set([replies.at(-1)])
  const usersTurns = new Set(before.filter(isFromUser).map(({ turn }) => turn))
  return new Set([replies.at(-1), replies.findLast(({ turn }) => turn?.ending === 'completed' && usersTurns.has(turn))])
}

function repliesChosenFrom(items: readonly Item[]): Set<Item> {
  const answered: { reply: Item; words: string }[] = []
  let reply: Item | undefined
  for (const item of items) {
    if (item.kind === 'reply') reply = item
    if (!isFromUser(item)) continue
    const words = item.text.trim()
    const isShort = words.length <= SHORT_MESSAGE.chars && Buffer.byteLength(words) <= SHORT_MESSAGE.bytes
    if (isShort && item.origin === 'message' && reply !== undefined) answered.push({ reply, words })
    reply = undefined
  }
  const byWords = [...Map.groupBy(answered, ({ words }) => words).values()]
  return new Set(byWords.flatMap((same) => same.slice(-MAX_SAME_MESSAGES).map((each) => each.reply)))
}

/** Rounds of a goal and runs of a job differ only in their numbers, so the newest stands for all. */
function repeatsIn(items: readonly Item[]): Set<Item> {
  const newest = new Map<string, Item>()
  const others = items.filter(isRequest).filter(({ origin }) => origin === 'other')
  for (const item of others) newest.set(item.text.replace(/\d+/g, ''), item)
  const kept = new Set(newest.values())
  return new Set(others.filter((item) => !kept.has(item)))
}

/** Unmarked, a message in mid-turn would read as a turn of its own, and the one before it as having got no reply. */
function addedMessagesIn(items: readonly Item[]): Set<Item> {
  const requests = items.filter(isRequest).filter(({ turn }) => turn !== undefined)
  const later = requests.filter(({ turn }, index) => turn === requests[index - 1]?.turn)
  return new Set(later.filter(({ origin }) => origin === 'message' || origin === 'parent'))
}

/** The end of a text, behind `mark`. It starts with a whole word, since the rest of a name or a number reads as another. */
function lastWords(text: string, chars: number, mark: string): string {
  if (text.length <= chars + mark.length) return text
  return mark + text.slice(cutPoint(text, text.length - chars + 1, 1)).replace(/^[\udc00-\udfff]/, '')
}

/** @param recall - the reader has the `recall_history` tool, so cuts and masks get an address. */
export function draftOf({ items, lasting, addresses }: Facts, recall: boolean): Draft {
  const addressesOf = recall ? addresses : undefined
  const masked = (text: string): string => mask(text, addressesOf?.(text))

  function cuttable(original: string, shown = masked(original)): Cuttable {
    const addressAt = addressesOf?.(original)
    // A mask moves all that follows it, so the address is then that of the start.
    const note = (cutAt: number): string => {
      const start = addressAt?.([0, 40])
      const address = shown === original ? addressAt?.([cutAt, cutAt]) : start
      return address === undefined ? '' : `: recall_history ${address}`
    }
    return (chars) => cutMiddle(shown, chars, note)
  }

  const current = currentRequests(items)
  const keys = keyRequests(items)
  const answered = answeredReplies(items, current)
  const chosenFrom = repliesChosenFrom(items)
  const repeats = repeatsIn(items)
  const added = addedMessagesIn(items)

  function draftItem(item: Item): DraftItem {
    if (item.kind === 'step') return { ...item, detail: shortDetail(masked(item.detail)) }
    if (item.kind === 'reply') {
      const isKey = answered.has(item)
      const isChosenFrom = chosenFrom.has(item)
      const mostChars = isKey || isChosenFrom ? ANSWERED_REPLY_CHARS : OLDER_REPLY_CHARS
      const shown = masked(item.text)
      const mark = recall && item.seq !== undefined ? `[… recall_history ${addressOf(item.seq, 0)}] ` : '…'
      return {
        kind: 'reply',
        item,
        text: (chars) => lastWords(shown, Math.min(chars, mostChars), mark),
        isKey,
        isChosenFrom,
      }
    }
    // The task may need its own credentials.
    const keepsCredentials = current.includes(item) || item.phase === 'active'
    const text = repeats.has(item) ? '(the same words as a later one, but for their numbers)' : item.text
    const within = keepsCredentials ? cuttable(text, text) : cuttable(text)
    // Like a tool's result, a report is the summary's to tell once its turn is over.
    const mostChars = item.isReport && !current.includes(item) ? OLDER_REPORT_CHARS : Infinity
    return {
      kind: 'request',
      item,
      text: (chars) => within(Math.min(chars, mostChars)),
      question: cuttable(item.question ?? ''),
      attachments: (chars) => cutMiddle(item.attachments.map(escapeControls).join('\n'), chars),
      isAdded: added.has(item),
      isKey: keys.has(item),
    }
  }

  const lists: Draft['lists'] = []
  for (const name of ['todos', 'ownGoal', 'skills', 'files'] as const) {
    const text = lasting[name].map((line) => escapeControls(masked(line))).join('\n')
    if (text !== '') lists.push([name, (chars) => cutMiddle(text, chars)])
  }
  return { items: items.map(draftItem), lists }
}
