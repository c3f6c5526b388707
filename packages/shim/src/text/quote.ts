/**
 * Puts other people's text into a checkpoint word for word. It stands under a label, in a Markdown fence that is longer
 * than any run of backticks inside, so nothing in it can end the quotation or pass for a heading or a tag.
 */

export interface Quotation {
  label: string
  text: string
}

const MIN_FENCE_CHARS = 3

export function quote({ label, text }: Quotation): string {
  let fenceChars = MIN_FENCE_CHARS
  for (const [run] of text.matchAll(/`{3,}/g)) fenceChars = Math.max(fenceChars, run.length + 1)
  const fence = '`'.repeat(fenceChars)
  return `${label}\n${fence}\n${text}\n${fence}`
}

/**
 * Reads the quotations in `lines` from the end, back to the line `opening` or else to the start. Read in this
 * direction, nothing that a model wrote before them matters.
 * @returns `start`, the index of `opening`, or -1.
 */
export function readQuotations(lines: readonly string[], opening?: string): { start: number; quotations: Quotation[] } {
  const quotations: Quotation[] = []
  let index = lines.length - 1
  for (; index >= 0 && lines[index] !== opening; index--) {
    const fence = lines[index] ?? ''
    if (!/^`{3,}$/.test(fence)) continue
    const opens = lines.lastIndexOf(fence, index - 1)
    if (opens < 1 || opens >= index) return { start: -1, quotations: quotations.reverse() }
    quotations.push({ label: lines[opens - 1] ?? '', text: lines.slice(opens + 1, index).join('\n') })
    index = opens
  }
  return { start: index, quotations: quotations.reverse() }
}
