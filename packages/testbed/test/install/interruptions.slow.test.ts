import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { dshEntry } from '../../src/dsh/installs.ts'
import { REPO_ROOT } from '../../src/paths.ts'
import { PACKAGES, toolChoiceSentBy } from './support.ts'
import { workbench } from './workbench.ts'

const { machine, project, modules, killAndResume } = await workbench()

test.each(['patch', 'unpatch'] as const)('the next run finishes a %s that was killed at any step', async (command) => {
  let step = 1
  while (await killAndResume(command, step)) step++
  expect(step).toBeGreaterThan(PACKAGES.length * 2)
})

const mixes = PACKAGES.reduce<string[][]>((sets, name) => sets.flatMap((set) => [set, [...set, name]]), [[]])

test.each(mixes.slice(1, -1).map((mix) => [mix]))('dsh runs with only %j patched', async (mix) => {
  for (const name of mix) {
    cpSync(join(REPO_ROOT, 'node_modules', name, 'lib/index.js'), join(modules, name, 'lib/index.js'))
  }
  const carriesField = PACKAGES.every((name) => mix.includes(name) || name.endsWith('-deepseek'))
  expect(await toolChoiceSentBy(machine, dshEntry(project))).toBe(carriesField ? 'none' : undefined)
})
