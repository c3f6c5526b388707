/** Fits text into a budget. */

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

/** A cut moves by up to this much to fall between two lines. */
const LINE_CHARS = 120

export type Stretch = readonly [start: number, end: number]

/**
 * `text` with at most `keptChars` of it left, half from each end, and a mark that says how much went.
 * @param spared - stretches that stay as well, in order.
 */
export function cutMiddle(text: string, keptChars: number, note = '', spared: readonly Stretch[] = []): string {
  const markFor = (count: number): string => `\n[… ${count} characters left out${note} …]\n`
  if (text.length <= keptChars + markFor(text.length).length) return text
  const half = Math.floor(keptChars / 2)
  const [headEnd, tailStart] = [text.lastIndexOf('\n', half), text.indexOf('\n', text.length - half - 1) + 1]
  const near = (lineEnd: number, cut: number): number =>
    lineEnd > 0 && Math.abs(lineEnd - cut) < Math.min(LINE_CHARS, half / 2) ? lineEnd : cut
  const head = text.slice(0, near(headEnd, half)).replace(/[\ud800-\udbff]$/, '')
  const tail = text.slice(near(tailStart, text.length - half)).replace(/^[\udc00-\udfff]/, '')
  const last = text.length - tail.length
  let [kept, at] = [head, head.length]
  for (const [start, end] of [...spared.filter(([from]) => from < last), [last, text.length] as const]) {
    const mark = markFor(start - at)
    kept += start - at > mark.length ? mark + text.slice(start, end) : text.slice(at, end)
    at = Math.max(at, end)
  }
  return kept
}
