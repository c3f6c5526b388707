import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, afterEach } from 'vitest'
import { DSH, hoistedProject } from '../../src/install/layouts.ts'
import { Machine } from '../../src/install/machine.ts'
import { PACKAGES, snapshot } from './support.ts'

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
  // From here on these packages are private copies, and no hard links.
  reset()
  afterEach(reset)

  return {
    machine,
    project,
    modules,
    stock: snapshot(modules),
    file: (path: string) => join(modules, '@deepseek-ai', path),
  }
}
