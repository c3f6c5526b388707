import { cpSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterAll, afterEach, expect } from 'vitest'
import { DSH, hoistedProject } from '../../src/install/layouts.ts'
import { Machine } from '../../src/install/machine.ts'
import { codeIn, PACKAGES, patchedCode, rewrite, snapshot } from './support.ts'

const PRELOAD = pathToFileURL(join(import.meta.dirname, '../../src/install/fault-preload.ts')).href

/** The packed CLI and one real dsh install, which is put back as it was after each test. */
export async function workbench() {
  const machine = await Machine.withCli()
  afterAll(() => machine[Symbol.dispose]())
  const project = await hoistedProject(machine, 'my project')
  const modules = join(project, 'node_modules')
  const copy = (from: string, to: string) => {
    for (const name of [DSH, ...PACKAGES]) {
      rmSync(join(to, name), { recursive: true, force: true })
      cpSync(join(from, name), join(to, name), { recursive: true })
    }
  }
  const pristine = machine.folder('pristine')
  copy(modules, pristine)
  const reset = () => copy(pristine, modules)
  // From here on these packages are private copies, which a test may chmod.
  reset()
  afterEach(reset)

  const stock = snapshot(modules)
  const cli = (args: string[], env = {}) => machine.cli(args, { cwd: project, env: { ...machine.env, ...env } })
  const succeed = async (...args: string[]) => {
    const { exitCode, stdout, stderr } = await cli(args)
    expect(exitCode, stderr).toBe(0)
    return stdout
  }
  const withFault = (command: string, fault: 'kill' | 'full' | 'pause', step: number) =>
    cli([command], { NODE_OPTIONS: `--import=${PRELOAD}`, FAULT: fault, FAULT_DIR: modules, FAULT_STEP: String(step) })

  return {
    machine,
    project,
    modules,
    stock,
    reset,
    cli,
    succeed,
    withFault,
    file: (path: string) => join(modules, '@deepseek-ai', path),
    states: async () => JSON.parse((await cli(['status', '--json'])).stdout).packages.map(({ state }) => state),

    setVersion(version: string, names = [DSH, ...PACKAGES]) {
      for (const name of names) {
        rewrite(join(modules, name, 'package.json'), (text) => JSON.stringify({ ...JSON.parse(text), version }))
      }
    },

    /** Expects a message and exit 1 with not a byte changed. */
    async expectRefusal(args: string[], message: RegExp) {
      const before = snapshot(modules)
      const { exitCode, stderr } = await cli(args)
      expect(stderr).toMatch(message)
      expect(stderr).toContain('Nothing was changed.')
      expect(exitCode).toBe(1)
      expect(snapshot(modules)).toEqual(before)
    },

    /** Kills `command` at a step, then checks the files and the next run. False if it has fewer steps. */
    async killAndResume(command: 'patch' | 'unpatch', step: number, whileBroken = async () => {}) {
      reset()
      if (command === 'unpatch') await succeed('patch')
      if ((await withFault(command, 'kill', step)).exitCode === 0) return false
      const patched = patchedCode()
      for (const [path, hash] of Object.entries(codeIn(modules))) expect([stock[path], patched[path]]).toContain(hash)
      await whileBroken()

      await succeed(command)
      if (command === 'patch') expect(codeIn(modules)).toEqual(patched)
      else expect(snapshot(modules)).toEqual(stock)
      expect(readdirSync(join(modules, DSH)).filter((name) => name.startsWith('.'))).toEqual([])
      return true
    },
  }
}
