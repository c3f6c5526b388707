/** Counts how much of the facts a text really gives the model. */
import { mask } from '../text/mask.ts'
import { type Facts, readRecord } from './record.ts'

/** Of the decisions, how many stand whole, stand cut, and are missing. */
export interface Coverage {
  whole: number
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
    return { whole, cut: 0, gone: decisions.length - whole, stateCut: false }
  }
  // A user may paste a text that has been cut before.
  const pasted = new Set(decisions.flatMap(({ text }) => (CUT.test(text) ? mask(text) : [])))
  const shown = read.decisions.length
  const cut = read.decisions.filter(({ text }) => CUT.test(text) && !pasted.has(mask(text))).length
  const stateCut =
    read.lists.some((text) => CUT.test(text)) ||
    /^\[(?:Working state|Files).*\]\n<\/session-record>$/m.test(read.record)
  return { whole: shown - cut, cut, gone: Math.max(0, decisions.length - shown), stateCut }
}
