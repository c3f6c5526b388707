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
 * @param note - more for the mark to say, given where the cut starts.
 */
export function cutMiddle(text: string, keptChars: number, note: (cutAt: number) => string = () => ''): string {
  if (text.length <= keptChars) return text
  const half = Math.floor(keptChars / 2)
  const near = (lineEnd: number, cut: number): number =>
    lineEnd > 0 && Math.abs(lineEnd - cut) < Math.min(LINE_CHARS, half / 2) ? lineEnd : cut
  const headEnd = near(text.lastIndexOf('\n', half), half)
  const tailStart = near(text.indexOf('\n', text.length - half - 1) + 1, text.length - half)
  const head = text.slice(0, headEnd).replace(/[\ud800-\udbff]$/, '')
  const tail = text.slice(tailStart).replace(/^[\udc00-\udfff]/, '')
  const cut = `${head}\n[… ${text.length - head.length - tail.length} characters left out${note(head.length)} …]\n${tail}`
  return cut.length < text.length ? cut : text
}
