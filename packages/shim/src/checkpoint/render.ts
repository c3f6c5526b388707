/** Writes as much of a draft as an allowance lets through. */
import type { Draft, DraftItem, DraftRequest } from './draft.ts'
import type { StepItem } from './items.ts'
import * as words from './record.ts'
import { stepLines } from './steps.ts'

/** How much of each thing stands. Where there are more, the newest do. */
export interface Allowance {
  olderReplies: number
  repliesChosenFrom: number
  /** Earlier requests that did not come from the user. */
  otherRequests: number
  stepsOfEachTool: number
  /** Of each text, and of each that the task rests on. */
  chars: number
  keyChars: number
  messages: number
  lists: number
}

type Quota = 'olderReplies' | 'repliesChosenFrom' | 'otherRequests' | 'messages' | `step ${string}`

/** Undefined for an item that always stands. */
function quotaOf(item: DraftItem): Quota | undefined {
  if (item.kind === 'step') return `step ${item.tool}`
  if (item.isKey) return undefined
  if (item.kind === 'reply') return item.isChosenFrom ? 'repliesChosenFrom' : 'olderReplies'
  return item.item.origin === 'other' ? 'otherRequests' : 'messages'
}

function leftOutBy(items: readonly DraftItem[], allowance: Allowance): Set<DraftItem> {
  const counts = new Map<Quota, number>()
  const leftOut = new Set<DraftItem>()
  for (const item of items.toReversed()) {
    const quota = quotaOf(item)
    if (quota === undefined) continue
    const count = (counts.get(quota) ?? 0) + 1
    counts.set(quota, count)
    const allowed = item.kind === 'step' ? allowance.stepsOfEachTool : allowance[quota as keyof Allowance]
    if (count > allowed) leftOut.add(item)
  }
  return leftOut
}

/** Each count stands where the last thing that it counts would have. */
function gapsIn(leftOut: ReadonlySet<DraftItem>, items: readonly DraftItem[]): Map<DraftItem | undefined, string> {
  const gone = items.filter((item) => leftOut.has(item))
  const messages = gone.filter((item) => quotaOf(item) === 'messages')
  const others = gone.filter((item) => quotaOf(item) === 'otherRequests')
  return new Map([
    [messages.at(-1), words.writeMessageGap(messages.length)],
    [others.at(-1), words.writeTurnGap(others.length)],
  ])
}

function renderRequest({ item, text, question, attachments, isAdded }: DraftRequest, chars: number): string {
  const lines = attachments(chars).split('\n').filter(Boolean)
  return words.writeRequest({ ...item, text: text(chars), question: question(chars), attachments: lines }, isAdded)
}

export function render({ items, lists }: Draft, allowance: Allowance): string[] {
  const keyChars = Math.max(allowance.chars, allowance.keyChars)
  const leftOut = leftOutBy(items, allowance)
  const gaps = gapsIn(leftOut, items)
  const parts: string[] = []
  let steps: StepItem[] = []
  const endSteps = (): void => {
    if (steps.length > 0) parts.push(words.writeSteps(stepLines(steps)))
    steps = []
  }
  const stepsLeftOut = items.filter((item) => item.kind === 'step' && leftOut.has(item))
  const firstStep = items.find(({ kind }) => kind === 'step')
  for (const item of items) {
    if (item.kind === 'step') {
      if (item === firstStep && stepsLeftOut.length > 0) parts.push(words.writeStepGap(stepsLeftOut.length))
      if (!leftOut.has(item)) steps.push(item)
      continue
    }
    const gap = gaps.get(item)
    if (leftOut.has(item) && gap === undefined) continue
    endSteps()
    const chars = item.isKey ? keyChars : allowance.chars
    if (gap !== undefined) parts.push(gap)
    else parts.push(item.kind === 'reply' ? words.writeReply(item.text(chars)) : renderRequest(item, chars))
  }
  endSteps()

  for (const [name, text] of lists.slice(0, allowance.lists)) parts.push(words.writeList(name, text(keyChars)))
  if (lists.length > allowance.lists) parts.push(words.LISTS_GAP)
  return parts
}
