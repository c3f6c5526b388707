import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { afterAll, describe, expect, test } from 'vitest'
import { whyUnwritable } from '../../../cli/src/patching/writable.ts'
import { dshEntry } from '../../src/dsh/installs.ts'
import { installExamples } from '../../src/install/doc-examples.ts'
import { DSH, flatProject, moveToGlobal, pnpmProject } from '../../src/install/layouts.ts'
import { Machine } from '../../src/install/machine.ts'
import { Repository } from '../../src/install/repository.ts'
import { BIN_DIR } from '../../src/paths.ts'
import {
  addPostinstallScript,
  codeIn,
  patchedCode,
  shareFiles,
  snapshot,
  stockModules,
  toolChoiceSentBy,
} from './support.ts'

const machine = new Machine()
const repository = await Repository.ofWorkTree()
machine.env.REPO = repository.url
machine.env.CLONE = repository.dir
afterAll(() => [machine, repository].forEach((each) => each[Symbol.dispose]()))
const stock = snapshot(await stockModules())
const [withPnpm, withNpm, withPatchPackage] = installExamples('Postinstall')
const [removeGlobal, removeFromProject] = installExamples('Removing everything')[0].split('\n')

/** On a home of its own, so that no other way of installing has protected it. */
async function expectToProtect(commands: string, runner: string, cwd: string) {
  using home = await machine.newHome()
  await machine.shell(commands, { cwd, env: home.env })
  expect(await machine.shell(`${runner} dsh-tool-choice status`, { cwd, env: home.env })).toMatch(/^Protected/)
}

describe('pnpm', () => {
  test('the postinstall script patches what dsh loads and nothing that it shares; unpatch restores it', async () => {
    const cwd = await pnpmProject(machine, 'isolated')
    const modules = join(cwd, 'node_modules/.pnpm/node_modules')
    const expectLinksUnchanged = shareFiles(machine, modules)
    const plain = `cp -R "$CLONE/patches/0.1.0-rc.8" patches; "${BIN_DIR}/patch-package" --error-on-fail`
    await expect(machine.shell(plain, { cwd })).rejects.toThrow(/patch-package 8/)
    expect(snapshot(modules)).toEqual(stock)
    addPostinstallScript(cwd)

    await expectToProtect(withPnpm, 'pnpm exec', cwd)
    expect(codeIn(modules)).toEqual(patchedCode())
    await machine.shell('rm -rf node_modules; pnpm install', { cwd })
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
    await expectToProtect(withNpm, 'npm exec', project)
    expect(codeIn(join(project, 'node_modules'))).toEqual(patchedCode())

    const subfolder = join(project, 'src/deep')
    mkdirSync(subfolder, { recursive: true })
    await machine.shell('npm exec dsh-tool-choice unpatch', { cwd: subfolder })
    expect(snapshot(join(project, 'node_modules'))).toEqual(stock)

    await machine.shell('npm install --ignore-scripts=false', { cwd: project })
    expect(codeIn(join(project, 'node_modules'))).toEqual(patchedCode())
    await machine.shell('npm exec dsh-tool-choice unpatch', { cwd: project })
  })

  test('local: plain patch-package patches dsh with one folder, again after an install', async () => {
    const cwd = await flatProject(machine, 'patch-package project')
    addPostinstallScript(cwd, 'patch-package')
    // This tree came from pnpm, so its files are hard links, which npm's are not.
    await machine.shell('cp -R node_modules copy && rm -rf node_modules && mv copy node_modules', { cwd })
    await machine.shell(withPatchPackage, { cwd })
    await machine.shell('npm install --ignore-scripts=false', { cwd })
    expect(codeIn(join(cwd, 'node_modules'))).toEqual(patchedCode())
    expect(await toolChoiceSentBy(machine, dshEntry(cwd))).toBe('none')
    expect(snapshot(await stockModules())).toEqual(stock)
  })

  test('global: the dsh on PATH is the default, and DIR may be any folder that names it', async () => {
    const dsh = await moveToGlobal(machine, project)
    const modules = join(dsh, 'node_modules')
    const [installGlobally] = installExamples('Global')
    await expectToProtect(installGlobally, '', machine.root)
    expect(codeIn(modules)).toEqual(patchedCode())

    symlinkSync(machine.prefix, join(machine.root, 'link'))
    for (const dir of ['global', 'global/lib', 'global/lib/node_modules', `link/lib/node_modules/${DSH}`]) {
      expect((await machine.cli(['patch', dir])).stdout).toContain(`at ${dsh}\n`)
    }

    await machine.shell(removeGlobal)
    expect(snapshot(modules)).toEqual(stock)
  })
})

test("a package in pnpm's global virtual store is known to be shared", async () => {
  const cwd = machine.folder('linked project')
  const settings = { enableGlobalVirtualStore: true, storeDir: machine.folder('own store') }
  writeFileSync(join(cwd, 'pnpm-workspace.yaml'), JSON.stringify(settings))
  writeFileSync(join(cwd, 'package.json'), '{}')
  await machine.shell('pnpm add diff', { cwd })
  expect(whyUnwritable(realpathSync(join(cwd, 'node_modules/diff')))).toContain("is in pnpm's store")
})
