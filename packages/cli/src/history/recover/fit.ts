/** Makes texts fit a number of UTF-8 bytes, which follow tokens more closely across languages than characters do. */
import { counted } from '../wording.ts'

export const sizeOf = (text: string): number => Buffer.byteLength(text)

/** Cuts the middle out, and says so there. `maxBytes` has to leave room for that note. */
export function clip(text: string, maxBytes: number): string {
  if (sizeOf(text) <= maxBytes) return text
  const note = (length: number): string => ` [... ${counted(length, 'character')} left out ...] `
  const half = Math.max(0, Math.floor((maxBytes - sizeOf(note(text.length))) / 2))
  // A character that a cut divides is decoded as U+FFFD.
  const head = Buffer.from(text.slice(0, half))
    .subarray(0, half)
    .toString()
    .replace(/\uFFFD{1,3}$/, '')
  const end = Buffer.from(text.slice(text.length - half))
  const tail = end
    .subarray(end.length - half)
    .toString()
    .replace(/^\uFFFD{1,3}/, '')
  return head + note(text.length - head.length - tail.length) + tail
}

/** The largest whole number from `min` to `max` that `fits`, which holds up to some number and not beyond; else `min`. */
export function largestThatFits(min: number, max: number, fits: (value: number) => boolean): number {
  while (min < max) {
    const middle = Math.ceil((min + max) / 2)
    if (fits(middle)) min = middle
    else max = middle - 1
  }
  return min
}
