/** SIGKILL at each step that changes dsh's home, and while dsh and pnpm run. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, cpSync, lstatSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { CURRENT_RELEASE, hostFor } from '../../src/dsh/hosts.ts'
import { Machine } from '../../src/install/machine.ts'
import { CLI_ENTRY } from '../../src/paths.ts'

const PRELOAD = new URL('../../src/install/fault-preload.ts', import.meta.url).href
const machine = await Machine.withTarballs()
afterAll(() => machine[Symbol.dispose]())
machine.putOnPath(await hostFor(CURRENT_RELEASE))
const home = machine.env.DSH_HOME
const web = join(home, 'profiles/web')

/** In a process group of its own. Resolves to the exit code, or the signal. */
async function cli(args, env = {}) {
  const options = { cwd: machine.root, env: { ...machine.env, ...env }, detached: true, stdio: 'ignore' }
  const preload = env.FAULT ? ['--import', PRELOAD] : []
  const [code, signal] = await once(spawn(process.execPath, [...preload, CLI_ENTRY, ...args], options), 'exit')
  return code ?? signal
}

function treeOf(path) {
  const stats = lstatSync(path)
  if (stats.isSymbolicLink()) return `link to ${readlinkSync(path)}`
  if (stats.isFile()) return `mode ${stats.mode}: ${readFileSync(path, 'utf8')}`
  return Object.fromEntries(readdirSync(path).map((name) => [name, treeOf(join(path, name))]))
}

function copy(from, to) {
  rmSync(to, { recursive: true, force: true })
  cpSync(from, to, { recursive: true, verbatimSymlinks: true })
}

/** Kills a command at each of its steps under `dir`. A second run must give, byte for byte, what one whole run gives. */
async function expectToConverge(args, dir = home) {
  const saved = join(machine.root, 'saved home')
  copy(home, saved)
  const before = treeOf(web)
  expect(await cli(args)).toBe(0)
  const after = treeOf(home)
  let step = 1
  for (; ; step++) {
    copy(saved, home)
    if ((await cli(args, { FAULT: 'kill', FAULT_DIR: dir, FAULT_STEP: String(step) })) !== 'SIGKILL') break
    const killed = treeOf(web)
    expect(killed['cordis.patch.yml']).toBe(before['cordis.patch.yml'])
    expect([before['package.json'], after.profiles.web['package.json']]).toContain(killed['package.json'])
    expect(await cli(args)).toBe(0)
    expect(treeOf(home), `killed at step ${step}`).toEqual(after)
  }
  expect(step).toBeGreaterThan(4)
  expect(treeOf(home)).toEqual(after)
}

test('setup, in a profile that has a tarball of the shim and settings of its own', async () => {
  await machine.shell('dsh plugin --profile web add "$TARBALLS/dsh-tool-choice.tgz"')
  await machine.shell('npm pkg set mine=kept', { cwd: web })
  chmodSync(join(web, 'package.json'), 0o600)
  writeFileSync(join(web, 'cordis.patch.yml'), '- id: tool-choice\n  config: { quiet: true }\n')
  await expectToConverge(['setup', '--profile', 'web'], web)
  expect(treeOf(web)['package.json']).toMatch(new RegExp(`^mode ${0o100600}: [^]*"mine": "kept"`))
})

test('setup of a new profile, killed with dsh and pnpm, then at each step', async () => {
  const before = treeOf(home)
  writeFileSync(machine.pnpm, '#!/bin/sh\nkill -9 0\n')
  expect(await cli(['setup', '--profile', 'headless'], { TMPDIR: machine.folder('tmp') })).toBe('SIGKILL')
  expect(treeOf(home)).toEqual(before)
  rmSync(machine.pnpm)
  await expectToConverge(['setup', '--profile', 'headless'])
})

test('an update, after which status passes', async () => {
  for (const file of ['dist/index.js', 'dist/old.js', 'package.json']) {
    writeFileSync(join(home, 'tool-choice-shim', file), '{}')
  }
  await expectToConverge(['setup', '--profile', 'web'])
  expect(await cli(['status'])).toBe(0)
})

test('remove', async () => {
  await expectToConverge(['remove'])
  expect(readdirSync(home)).not.toContain('tool-choice-shim')
  expect(JSON.parse(readFileSync(join(web, 'package.json'), 'utf8'))).toMatchObject({ mine: 'kept' })
  expect(await machine.shell('dsh --profile headless --dump-config')).not.toContain('tool-choice')
})
