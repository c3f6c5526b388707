/** Finds the address at which recall gives back a part of a text that was taken from a history. */
import type { Stretch } from '../text/fit.ts'
import type { Entry } from './entry.ts'
import { addressOf, type Passage, passagesIn } from './passages.ts'

/** For one text, the address of each part. Undefined where the log does not hold it. */
export type Addresses = (text: string) => (part: Stretch) => string | undefined

/** An address points to the start of the part's line, or this far before the part in a longer line. */
const LEAD_CHARS = 80

function addressBefore({ id, text }: Passage, at: number): string {
  const from = Math.max(0, at - LEAD_CHARS)
  return addressOf(id, from + text.slice(from, at).lastIndexOf('\n') + 1)
}

/**
 * A text that is no whole message, such as a call's JSON or the end of a reply, is searched for once. Its later parts
 * share the address of the first, from which recall reads on.
 */
export function addressesIn(history: readonly Entry[]): Addresses {
  let passages: Passage[] | undefined
  const locate = (text: string, first: string): ((start: number) => string | undefined) => {
    passages ??= passagesIn(history)
    const own = passages.find(({ entry }) => entry.text === text)
    if (own?.text === text) return (start) => addressBefore(own, start)
    const holder = own ?? passages.find((passage) => passage.text.includes(first))
    if (holder === undefined) return () => undefined
    const address = addressBefore(holder, Math.max(0, holder.text.indexOf(first)))
    return () => address
  }
  return (text) => {
    let addressAt: ReturnType<typeof locate> | undefined
    return ([start, end]) => {
      addressAt ??= locate(text, text.slice(start, end))
      return addressAt(start)
    }
  }
}
