/** Tokens that a real llama-server prefills for a compaction, under real dsh. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { formatted, report } from '../report.ts'
import type { BenchOptions } from '../section.ts'
import { scratchFolder } from '../system.ts'
import { CHART_FILE, drawChart } from './chart.ts'
import { DATA_FILE, describePrefill, type PrefillFigures, rememberFigures, targetsOf } from './figures.ts'
import { constructModel } from './model.ts'
import { measure } from './session.ts'
import { VARIANT_NAMES, VARIANTS } from './variants.ts'

/** dsh compacts at four fifths of the window. Under the small one, pi-ai would leave no room for a reply. */
const CONTEXT_WINDOW = { full: 76_800, small: 24_576 }

export async function run(options: BenchOptions): Promise<boolean> {
  using folder = scratchFolder()
  const { gguf, preferSummary } = constructModel()
  const modelPath = join(folder.path, 'constructed.gguf')
  writeFileSync(modelPath, gguf)
  const rig = { modelPath, preferSummary, contextWindow: CONTEXT_WINDOW[options.small ? 'small' : 'full'] }

  const figures = { build: '', rows: {} } as PrefillFigures
  for (const [index, name] of VARIANT_NAMES.entries()) {
    console.error(`Session ${index + 1} of ${VARIANT_NAMES.length}: ${VARIANTS[name].label}`)
    const { build, ...measurement } = await measure(VARIANTS[name], rig)
    figures.build = build
    figures.rows[name] = measurement
  }

  rememberFigures(figures)
  if (options.updateDocs) {
    writeFileSync(DATA_FILE, await formatted(DATA_FILE, JSON.stringify(figures)))
    writeFileSync(CHART_FILE, drawChart(figures))
  }
  await report('prefill', describePrefill(figures), options)
  return targetsOf(figures).every(({ holds }) => holds)
}
