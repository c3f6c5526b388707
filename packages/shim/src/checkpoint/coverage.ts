/** Counts how much of the user's words a text really gives the model. */
import { mask, withoutMarks } from '../text/mask.ts'
import type { Facts } from './facts.ts'
import { isFromUser } from './items.ts'
import { readRecord } from './record.ts'

export interface Cut {
  /** What is left of the message. */
  text: string
  lostChars: number
  totalChars: number
}

/** Of the user's messages, how many stand whole, lack only a credential, stand cut, and are missing. */
export interface Coverage {
  whole: number
  masked: number
  cuts: Cut[]
  gone: number
  /** Some of the working state is cut or left out. */
  stateCut: boolean
}

const CUT = /^\[… (\d+) characters left out.* …\]$/m

function cutOf(text: string): Cut {
  const [mark = '', lost = 0] = CUT.exec(text) ?? []
  const keptChars = text.length - `\n${mark}\n`.length
  return { text, lostChars: Number(lost), totalChars: keptChars + Number(lost) }
}

/** @param sent - a checkpoint or a restore. Without a record, it holds only what it repeats word for word. */
export function coverageOf(sent: string, { items }: Facts): Coverage {
  const messages = items.filter(isFromUser).map(({ text }) => text)
  const read = readRecord(sent)
  if (read.record === undefined) {
    const whole = messages.filter((text) => text && sent.includes(text)).length
    return { whole, masked: 0, cuts: [], gone: messages.length - whole, stateCut: false }
  }
  // A user may paste a text that has been cut or masked before.
  const said = new Set(messages)
  const comparable = (text: string): string => withoutMarks(mask(text))
  const pasted = new Set(messages.filter((text) => CUT.test(text)).map(comparable))
  const shown = read.items.filter(isFromUser)
  const counts = { whole: 0, masked: 0, cuts: [] as Cut[] }
  for (const { text } of shown) {
    if (CUT.test(text) && !pasted.has(comparable(text))) counts.cuts.push(cutOf(text))
    else if (!said.has(text) && withoutMarks(text) !== text) counts.masked++
    else counts.whole++
  }
  const stateCut =
    read.lists.some((text) => CUT.test(text)) ||
    /^\[(?:Working state|Files).*\]\n<\/session-record>$/m.test(read.record)
  return { ...counts, gone: Math.max(0, messages.length - shown.length), stateCut }
}
