import { mkdirSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { afterAll, describe, expect, test } from 'vitest'
import { dshEntry } from '../../src/dsh/installs.ts'
import { examplesIn, installExamples } from '../../src/install/doc-examples.ts'
import { DSH, flatProject, hoistedProject, moveToGlobal, pnpmProject } from '../../src/install/layouts.ts'
import { Machine } from '../../src/install/machine.ts'
import {
  addPostinstallScript,
  codeIn,
  patchedCode,
  shareFiles,
  snapshot,
  stockModules,
  toolChoiceSentBy,
} from './support.ts'

const machine = await Machine.withTarballs()
afterAll(() => machine[Symbol.dispose]())
const stock = snapshot(await stockModules())
const [withPnpm, withNpm] = installExamples('Postinstall')
const [removeGlobal, removeFromProject] = installExamples('Removing everything')

describe.each([
  ['isolated', pnpmProject, 'node_modules/.pnpm/node_modules'],
  ['hoisted', hoistedProject, 'node_modules'],
])('pnpm, %s', (layout, install, modulesPath) => {
  test('the postinstall script patches what dsh loads and nothing that it shares; unpatch restores it', async () => {
    const cwd = await install(machine, layout)
    const modules = join(cwd, modulesPath)
    const expectLinksUnchanged = shareFiles(machine, modules)
    addPostinstallScript(cwd)

    await machine.shell(withPnpm, { cwd })
    expect(codeIn(modules)).toEqual(patchedCode())
    expect(await toolChoiceSentBy(machine, dshEntry(cwd))).toBe('none')
    expectLinksUnchanged()
    expect(snapshot(await stockModules())).toEqual(stock)

    // From outside the project, through the launcher that pnpm wrote.
    const env = { ...machine.env, PATH: join(cwd, 'node_modules/.bin') + delimiter + machine.env.PATH }
    expect(await machine.shell('dsh-tool-choice patch', { env })).toContain('Nothing to do.')

    await machine.shell(`npm pkg delete scripts.postinstall\n${removeFromProject}`, { cwd })
    expect(snapshot(modules)).toEqual(stock)
  })
})

describe('npm', () => {
  let project: string

  test('local: the postinstall script patches dsh, and a subfolder finds it', async () => {
    project = await flatProject(machine, 'npm project')
    addPostinstallScript(project)
    await machine.shell(withNpm, { cwd: project })
    expect(codeIn(join(project, 'node_modules'))).toEqual(patchedCode())

    const subfolder = join(project, 'src/deep')
    mkdirSync(subfolder, { recursive: true })
    await machine.shell('npm exec dsh-tool-choice unpatch', { cwd: subfolder })
    expect(snapshot(join(project, 'node_modules'))).toEqual(stock)
  })

  test('global: the dsh on PATH is the default, and DIR may be any folder that names it', async () => {
    const dsh = await moveToGlobal(machine, project)
    const modules = join(dsh, 'node_modules')
    const [installGlobally] = installExamples('Global')
    expect(examplesIn('packages/cli/README.md', 'dsh-tool-choice-cli', 'sh')).toEqual([installGlobally])
    await machine.shell(installGlobally)
    expect(codeIn(modules)).toEqual(patchedCode())
    expect(await toolChoiceSentBy(machine, join(machine.prefix, 'bin/dsh'))).toBe('none')

    symlinkSync(machine.prefix, join(machine.root, 'link'))
    for (const dir of ['global', 'global/lib', 'global/lib/node_modules', `link/lib/node_modules/${DSH}`]) {
      expect((await machine.cli(['patch', dir])).stdout).toContain(`at ${dsh}\n`)
    }

    await machine.shell(removeGlobal)
    expect(snapshot(modules)).toEqual(stock)
  })
})
