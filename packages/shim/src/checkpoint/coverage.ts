/** Counts how much of the facts a text really gives the model. */
import { mask, withoutMarks } from '../text/mask.ts'
import { type Facts, readRecord } from './record.ts'

/** Of the decisions, how many stand whole, lack only a credential, stand cut, and are missing. */
export interface Coverage {
  whole: number
  masked: number
  cut: number
  gone: number
  /** Some of the working state is cut or left out. */
  stateCut: boolean
}

const CUT = /^\[… \d+ characters left out.* …\]$/m

/** @param sent - a checkpoint or a restore. Without a record, it holds only what it repeats word for word. */
export function coverageOf(sent: string, { decisions }: Facts): Coverage {
  const read = readRecord(sent)
  if (read.record === undefined) {
    const whole = decisions.filter(({ text }) => text && sent.includes(text)).length
    return { whole, masked: 0, cut: 0, gone: decisions.length - whole, stateCut: false }
  }
  // A user may paste a text that has been cut or masked before.
  const said = new Set(decisions.map(({ text }) => text))
  const comparable = (text: string): string => withoutMarks(mask(text))
  const pasted = new Set(decisions.flatMap(({ text }) => (CUT.test(text) ? comparable(text) : [])))
  const counts = { whole: 0, masked: 0, cut: 0 }
  for (const { text } of read.decisions) {
    if (CUT.test(text) && !pasted.has(comparable(text))) counts.cut++
    else if (!said.has(text) && withoutMarks(text) !== text) counts.masked++
    else counts.whole++
  }
  const stateCut =
    read.lists.some((text) => CUT.test(text)) ||
    /^\[(?:Working state|Files).*\]\n<\/session-record>$/m.test(read.record)
  return { ...counts, gone: Math.max(0, decisions.length - read.decisions.length), stateCut }
}
