/** How much the condenser saves on the output of live commands, and which facts it keeps. */
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { condense } from 'dsh-tool-choice'
import { REPO_ROOT } from '../../paths.ts'
import { runProcess } from '../../process.ts'
import { report } from '../report.ts'
import type { BenchOptions } from '../section.ts'
import { ALL_FIXTURES, capture } from './capture.ts'
import { describeScores, targetsOf } from './figures.ts'
import { BUDGET, writeFiles } from './fixture.ts'
import { score, type Score } from './score.ts'

const OUTPUT_DIR = 'bench-output/tool-output'

async function writeRowFiles(scores: readonly Score[]): Promise<void> {
  const folder = join(REPO_ROOT, OUTPUT_DIR)
  rmSync(folder, { recursive: true, force: true })
  for (const { command, output, condensed, lost } of scores) {
    const name = command.replace(/\W+/g, '-')
    writeFiles(folder, { [`${name}.raw`]: output, [`${name}.condensed`]: condensed })
    const diff = await runProcess('diff', ['-au', `${name}.raw`, `${name}.condensed`], { cwd: folder })
    writeFiles(folder, { [`${name}.diff`]: lost.map((fact) => `Lost: ${fact}\n`).join('') + diff.stdout })
  }
  console.log(`\nEach row's raw, condensed and diff files are in ${OUTPUT_DIR}.`)
}

export async function run(options: BenchOptions): Promise<boolean> {
  const { captures, skipped } = await capture(ALL_FIXTURES)
  const scores = captures.map((captured) => score(captured, condense(captured.output, BUDGET)))
  await report('tool-output', describeScores(scores, skipped), options)
  if (!process.env.CI) await writeRowFiles(scores)
  return targetsOf(scores).every(({ holds }) => holds)
}
