/** Counts how much of the user's words the model really has. */
import type { Facts } from './facts.ts'
import { isFromUser } from './items.ts'
import { readRecord } from './record.ts'

/** A message that lacks something, and the address from which recall gives that back. */
export interface Gap {
  message: string
  /** 0 where only a credential is masked. */
  lostChars: number
  address: string | undefined
}

/** Of the user's messages, those that stand whole, lack only a credential, stand cut, and are missing. */
export interface Coverage {
  whole: number
  masked: Gap[]
  cuts: Gap[]
  gone: number
}

const CUT = /\n\[… (\d+) characters left out.* …\]\n/
const FIRST_MARK = new RegExp(`${CUT.source}|\\[masked[,\\]]`)

/** How each message stands in a checkpoint or a restore. Without a record, that holds only what it repeats word for word. */
function copiesIn(sent: string, messages: readonly string[]): (string | undefined)[] {
  const { record, items } = readRecord(sent)
  if (record === undefined) return messages.map((message) => (message && sent.includes(message) ? message : undefined))
  const copies = messages.map((): string | undefined => undefined)
  let next = 0
  for (const { text } of items.filter(isFromUser)) {
    const head = text.slice(0, FIRST_MARK.exec(text)?.index)
    const isCopy = (message: string): boolean => (head === text ? message === text : message.startsWith(head))
    const found = messages.findIndex((message, index) => index >= next && isCopy(message))
    if (found < 0) continue
    copies[found] = text
    next = found + 1
  }
  return copies
}

/** @param sent - checkpoints and restores. Of each message, the best copy in any of them counts. */
export function coverageOf(sent: readonly string[], { items, addresses }: Facts): Coverage {
  const messages = items.filter(isFromUser).map(({ text }) => text)
  const copiesByText = sent.map((text) => copiesIn(text, messages))
  const coverage: Coverage = { whole: 0, masked: [], cuts: [], gone: 0 }
  for (const [index, message] of messages.entries()) {
    const copies = copiesByText.flatMap((inText) => inText[index] ?? [])
    // A user may paste a text that has been cut before.
    const lostIn = (copy: string): number =>
      message.includes(CUT.exec(copy)?.[0] ?? '') ? 0 : Number(CUT.exec(copy)?.[1])
    const [best] = copies.toSorted((a, b) => lostIn(a) - lostIn(b))
    if (best === undefined) coverage.gone++
    else if (copies.includes(message)) coverage.whole++
    else {
      const at = Math.min(best.search(FIRST_MARK), message.length)
      const gap = { message, lostChars: lostIn(best), address: addresses?.(message)([at, at + 1]) }
      coverage[gap.lostChars > 0 ? 'cuts' : 'masked'].push(gap)
    }
  }
  return coverage
}
