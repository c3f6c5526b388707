/** Fits text into a budget. */

/** dsh's own estimate. */
export const CHARS_PER_TOKEN = 4

/** The largest whole number from `low` to `high` that `fits`, if any does. Smaller numbers must fit more easily. */
export function largestFitting(low: number, high: number, fits: (value: number) => boolean): number | undefined {
  let best: number | undefined
  while (low <= high) {
    const middle = Math.floor((low + high) / 2)
    if (fits(middle)) [best, low] = [middle, middle + 1]
    else high = middle - 1
  }
  return best
}

/** `text` with `keptChars` of it left, half from each end, and a mark that says how much went. */
export function cutMiddle(text: string, keptChars: number): string {
  const markFor = (count: number): string => `\n[… ${count} characters left out …]\n`
  if (text.length <= keptChars + markFor(text.length).length) return text
  const half = Math.floor(keptChars / 2)
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, '')
  const tail = text.slice(text.length - half).replace(/^[\udc00-\udfff]/, '')
  return head + markFor(text.length - head.length - tail.length) + tail
}
