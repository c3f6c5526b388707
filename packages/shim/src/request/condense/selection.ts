/** The lines kept so far, and the room that they and the marks between them leave. */
import { clip, ELLIPSIS } from './clip.ts'
import { squeeze } from './formatting.ts'
import type { Line } from './lines.ts'

/** A line clipped to less says nothing. */
export const MIN_WIDTH = 20
/** From how many look-alikes a line says how many it has. */
const MIN_LOOK_ALIKES = { failure: 5, other: 20 }

function gapMark(lineCount: number): string {
  return lineCount > 1 ? `[${ELLIPSIS} ${lineCount} lines]\n` : `[${ELLIPSIS}]\n`
}

export class Selection {
  /** Never more than is truly left: each gap is charged for the longest mark. */
  room: number
  private readonly lines: readonly Line[]
  private readonly lookAlikes: Int32Array
  private readonly gapCost: number
  /** Each line as it would be shown whole, made on first use. */
  private readonly whole: (string | undefined)[]
  private readonly kept: (string | undefined)[]

  constructor(lines: readonly Line[], lookAlikes: Int32Array, maxChars: number) {
    this.lines = lines
    this.lookAlikes = lookAlikes
    this.gapCost = gapMark(lines.reduce((count, line) => count + line.span, 0)).length
    this.room = maxChars - this.gapCost
    this.whole = Array<undefined>(lines.length).fill(undefined)
    this.kept = this.whole.slice()
  }

  /** Keeps a line, or more of it, in at most `width` units. False if it needs more than `allowance` or the room. */
  keep(index: number, width: number, allowance: number = this.room): boolean {
    const whole = this.wholeLine(index)
    const before = this.kept[index]
    if (before !== undefined && before.length >= Math.min(width, whole.length)) return true
    const overhead = before === undefined ? 1 + this.gapCost * this.gapsAddedBy(index) : -before.length
    const text = clip(whole, width)
    const cost = text.length + overhead
    if (cost > Math.min(allowance, this.room)) return false
    this.kept[index] = text
    this.room -= cost
    return true
  }

  /** Keeps as much of a line as there is room for. */
  keepPart(index: number, maxWidth: number): void {
    const width = this.room + (this.kept[index]?.length ?? -1 - this.gapCost)
    if (width >= MIN_WIDTH) this.keep(index, Math.min(width, maxWidth))
  }

  render(): string {
    let output = ''
    let skipped: number | undefined
    const closeGap = (): void => {
      if (skipped !== undefined) output += gapMark(skipped)
      skipped = undefined
    }
    this.lines.forEach(({ span }, index) => {
      const text = this.kept[index]
      if (text === undefined) {
        skipped = (skipped ?? 0) + span
        return
      }
      closeGap()
      output += span === 0 && this.kept[index + 1] !== undefined ? text : `${text}\n`
    })
    closeGap()
    return output.slice(0, -1)
  }

  /** Keeping a line splits a gap in two, shortens it, or closes it. */
  private gapsAddedBy(index: number): number {
    const gapBefore = index > 0 && this.kept[index - 1] === undefined
    const gapAfter = index < this.lines.length - 1 && this.kept[index + 1] === undefined
    return Number(gapBefore) + Number(gapAfter) - 1
  }

  private wholeLine(index: number): string {
    const known = this.whole[index]
    if (known !== undefined) return known
    const { margin, body, span, signal } = this.lines[index] as Line
    const count = this.lookAlikes[index] as number
    const isMany = count >= MIN_LOOK_ALIKES[signal === 'failure' ? signal : 'other']
    const note = isMany && span === 1 ? ` [${count} like this]` : ''
    return (this.whole[index] = margin + squeeze(body) + note)
  }
}
