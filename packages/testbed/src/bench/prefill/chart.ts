/** The prefill figures as a bar chart. */
import { join } from 'node:path'
import { count, DOCS_DIR, sum } from '../report.ts'
import { behaviourOf, type PrefillFigures } from './figures.ts'
import { type Outcome, VARIANT_NAMES, VARIANTS } from './variants.ts'

export const CHART_FILE: string = join(DOCS_DIR, 'benchmarks.svg')

const LAYOUT = { width: 860, margin: 20, top: 104, rowHeight: 28, barHeight: 16, barLeft: 390, barRoom: 390 }
const INK = { text: '#1f2328', faint: '#59636e', axis: '#d1d9e0' }
const OUTCOMES: Record<Outcome, { colour: string; legend: string; legendLeft: number; note: string }> = {
  summary: { colour: '#0969da', legend: 'a summary', legendLeft: 20, note: '' },
  junk: { colour: '#d1570d', legend: 'junk replaces the history', legendLeft: 130, note: ', junk' },
  none: { colour: '#8c959f', legend: 'no summary', legendLeft: 330, note: ', no summary' },
}

const text = (x: number, y: number, content: string, attributes = ''): string =>
  `<text x="${x}" y="${y}"${attributes && ` ${attributes}`}>${content}</text>`
const box = (x: number, y: number, width: number, height: number, colour: string): string =>
  `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="${colour}"/>`

export function drawChart({ build, rows }: PrefillFigures): string {
  const { width, margin, top, rowHeight, barHeight, barLeft, barRoom } = LAYOUT
  const plotHeight = VARIANT_NAMES.length * rowHeight
  const height = top + plotHeight + margin
  const most = Math.max(...Object.values(rows).map(({ attempts }) => sum(attempts)))
  const faint = `fill="${INK.faint}"`

  const bars = VARIANT_NAMES.flatMap((name, index) => {
    const tokens = sum(rows[name].attempts)
    const { colour, note } = OUTCOMES[rows[name].outcome]
    const y = top + index * rowHeight + (rowHeight - barHeight) / 2
    const baseline = y + barHeight - 3
    const length = Math.max(1, Math.round((tokens / most) * barRoom))
    const isLong = length > barRoom / 2
    return [
      text(margin, baseline, VARIANTS[name].label),
      text(barLeft - 55, baseline, behaviourOf(name), faint),
      box(barLeft, y, length, barHeight, colour),
      isLong
        ? text(barLeft + length - 6, baseline, count(tokens) + note, 'fill="#fff" text-anchor="end"')
        : text(barLeft + length + 6, baseline, count(tokens) + note),
    ]
  })
  const legend = Object.values(OUTCOMES).flatMap(({ colour, legend: meaning, legendLeft }) => {
    const x = barLeft + legendLeft
    return [box(x, top - 21, 11, 11, colour), text(x + 16, top - 11, meaning, faint)]
  })
  const title = 'Tokens prefilled by one compaction'
  const subtitle = `Real dsh and llama-server ${build}, a constructed model, ${count(rows.stock.conversationTokens)} tokens of conversation. Fewer is better.`
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="${INK.text}">`,
    `<title>${title}</title>`,
    box(0, 0, width, height, '#fff'),
    text(margin, 34, title, 'font-size="18" font-weight="600"'),
    text(margin, 56, subtitle, faint),
    text(margin, top - 11, 'Setup', 'font-weight="600"'),
    text(barLeft - 55, top - 11, 'Model', 'font-weight="600"'),
    ...legend,
    box(barLeft - 1, top, 1, plotHeight, INK.axis),
    ...bars,
    '</svg>\n',
  ].join('\n')
}
