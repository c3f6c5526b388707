import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { dshEntry, installDir } from '../../src/dsh/installs.ts'
import { startWeb } from '../../src/dsh/web.ts'
import { installExamples } from '../../src/install/doc-examples.ts'
import { DSH, dshPackages, pnpmProject, prepareForNpm } from '../../src/install/layouts.ts'
import { Machine } from '../../src/install/machine.ts'
import { TASK_DONE, TASK_PROMPT, writeTaskFiles } from '../../src/simulator/task.ts'
import {
  addPostinstallScript,
  codeIn,
  patchedCode,
  rewrite,
  snapshot,
  stockModules,
  toolChoiceSentBy,
} from './support.ts'

const machine = await Machine.withCli()
afterAll(() => machine[Symbol.dispose]())
const timeout = 600_000

test('npm, local, from the registry: a plain install keeps dsh patched', { timeout }, async () => {
  const cwd = machine.folder('npm project')
  prepareForNpm(cwd)
  addPostinstallScript(cwd)
  await machine.shell(installExamples('Postinstall')[1], { cwd, timeoutMs: timeout })
  await machine.shell('npm exec dsh-tool-choice unpatch', { cwd })
  expect(snapshot(join(cwd, 'node_modules'))).toEqual(snapshot(await stockModules()))

  await machine.shell('npm install --ignore-scripts=false', { cwd })
  expect(codeIn(join(cwd, 'node_modules'))).toEqual(patchedCode())
  expect(await toolChoiceSentBy(machine, dshEntry(cwd))).toBe('none')
})

test('npm, global, from the registry', { timeout }, async () => {
  // A global install takes no overrides, so dsh's own manifest is given the versions that work.
  const { [DSH]: version, ...pinned } = dshPackages()
  const cwd = machine.folder('repacked')
  await machine.shell(`tar -xzf "$(npm pack --silent ${DSH}@${version})"`, { cwd })
  rewrite(join(cwd, 'package/package.json'), (text) => {
    const manifest = JSON.parse(text)
    return JSON.stringify({ ...manifest, dependencies: { ...manifest.dependencies, ...pinned } })
  })
  const install = 'tar -czf dsh.tgz package; npm install --global --legacy-peer-deps --ignore-scripts ./dsh.tgz'
  await machine.shell(install, { cwd, timeoutMs: timeout })

  await machine.shell(installExamples('Global')[0])
  expect(codeIn(join(machine.prefix, 'lib/node_modules', DSH, 'node_modules'))).toEqual(patchedCode())
  expect(await toolChoiceSentBy(machine, join(machine.prefix, 'bin/dsh'))).toBe('none')
})

test('pnpm: a fresh install runs the postinstall script', { timeout }, async () => {
  const cwd = await pnpmProject(machine, 'pnpm project')
  addPostinstallScript(cwd)
  await machine.shell(`${installExamples('Postinstall')[0]}rm -rf node_modules\npnpm install`, { cwd })
  expect(codeIn(join(cwd, 'node_modules/.pnpm/node_modules'))).toEqual(patchedCode())
})

test("pnpm's global virtual store is shared, so it is refused", { timeout }, async () => {
  const storeDir = machine.folder('own store')
  const project = await pnpmProject(machine, 'linked project', { enableGlobalVirtualStore: true, storeDir })
  const { exitCode, stderr } = await machine.cli(['patch', project])
  expect(stderr).toMatch(/is in pnpm's store, which other projects share.*Nothing was changed/)
  expect(exitCode).toBe(1)
  const { packages } = JSON.parse((await machine.cli(['status', '--json', project])).stdout)
  expect(new Set(packages.map(({ state }) => state))).toEqual(new Set(['stock']))
})

test("the manual's preset row protects that preset's sessions, and no others", async () => {
  using home = await machine.newHome()
  await machine.shell(installExamples('Home-level row')[0], { env: home.env })
  writeTaskFiles(home.sandbox.cwd)
  await using web = await startWeb(home.sandbox, dshEntry(await installDir('stock')))
  await web.rpc('agentPreset.copy', { from: 'standard', agentPreset: 'mine' })
  appendFileSync(join(home.sandbox.home, '.agent-presets/mine/agent.cordis.yml'), installExamples('Preset', 'yaml')[0])

  const runOn = async (preset: string) => JSON.stringify(await web.prompt(await web.createSession(preset), TASK_PROMPT))
  expect(await runOn('mine')).toContain(TASK_DONE)
  expect(await runOn('standard')).not.toContain(TASK_DONE)
})
