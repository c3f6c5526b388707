/** `patch` on dsh 0.2.1-rc.2: sealed, unpacked as it is, and with type declarations added, as npm's packages have. */
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, afterEach, describe, expect, test } from 'vitest'
import { CURRENT_RELEASE, hostFor } from '../../src/dsh/hosts.ts'
import { wheelDir } from '../../src/dsh/wheel.ts'
import { REPO_ROOT } from '../../src/paths.ts'
import { runOrThrow, runProcess } from '../../src/process.ts'
import { codeIn, PACKAGES, rewrite, snapshot, stockModules } from './support.ts'

const CLI = join(REPO_ROOT, 'packages/cli/dist/bin.js')
const modulesOf = async (kind) => join((await hostFor(CURRENT_RELEASE, kind)).projectDir, 'node_modules')
const [stock, patchedByGit] = [await modulesOf('unpacked'), await modulesOf('patched')]

const project = mkdtempSync(join(tmpdir(), 'dsh-current-'))
const modules = join(project, 'node_modules')
await runOrThrow('cp', ['-R', stock, modules])
afterAll(() => rmSync(project, { recursive: true }))
afterEach(() => {
  for (const name of ['@deepseek-ai/dsh', ...PACKAGES]) {
    rmSync(join(modules, name), { recursive: true })
    cpSync(join(stock, name), join(modules, name), { recursive: true })
  }
})

const cli = (...args) => runOrThrow(process.execPath, [CLI, ...args], { cwd: project })
const file = (path) => join(modules, '@deepseek-ai', path)
const javaScriptIn = (dir) => snapshot(dir, (path) => path.endsWith('.js'))

test.each(['patch', 'unpatch'])('%s says in two lines that a sealed dsh needs only the shim', async (command) => {
  const output = await cli(command, join(await wheelDir(), 'bin/dsh'))
  expect(output).toMatch(/^dsh 0\.2\.1-rc\.2 at .* cannot be patched\.\nThe shim is enough.*\n$/)
})

test('the unpacked wheel gets what git makes of the patches, and is restored', async () => {
  await cli('patch')
  expect(codeIn(modules)).toEqual(codeIn(patchedByGit))
  expect(codeIn(modules)).not.toEqual(codeIn(stock))
  expect(await cli('patch')).toContain('Nothing to do.')
  await cli('unpatch')
  expect(snapshot(modules)).toEqual(snapshot(stock))
})

test('plain patch-package applies the same files, and passes over the types', async () => {
  const filter = (path) => path.endsWith('patches') || path.includes(`+${CURRENT_RELEASE}`)
  cpSync(join(REPO_ROOT, 'patches'), join(project, 'patches'), { recursive: true, filter })
  writeFileSync(join(project, 'package.json'), '{}')
  await runOrThrow('patch-package', ['--error-on-fail', '--error-on-warn'], { cwd: project })
  expect(codeIn(modules)).toEqual(codeIn(patchedByGit))
})

test('a local edit is noticed', async () => {
  rewrite(file('dsh-llm/lib/index.js'), (text) => `${text}// mine\n`)
  await expect(cli('patch')).rejects.toThrow(/edited or deleted locally/)
})

test('--try on a later version picks this set, and checks the Messages form on loopback', async () => {
  for (const name of ['@deepseek-ai/dsh', ...PACKAGES]) {
    rewrite(join(modules, name, 'package.json'), (text) => JSON.stringify({ ...JSON.parse(text), version: '0.9.0' }))
  }
  expect(await cli('patch', '--try')).toContain('put tool_choice on the wire')
  expect(javaScriptIn(modules)).toEqual(javaScriptIn(patchedByGit))
})

describe("with 0.1.0-rc.8's declarations standing in for npm's", () => {
  async function addTypes() {
    const filter = (path) => !path.endsWith('.js')
    const types = join(await stockModules(), '@deepseek-ai/dsh-llm/lib/types')
    cpSync(types, file('dsh-llm/lib/types'), { recursive: true, filter })
  }

  test('the types are patched, compile and are restored', async () => {
    await addTypes()
    const before = snapshot(modules)
    await cli('patch')
    const source = `import type { GenerateOptions, LlmAdapter, LlmRuntime } from '@deepseek-ai/dsh-llm'
      export const choice: GenerateOptions['toolChoice'] = 'none'
      export const ask = (llm: LlmAdapter | LlmRuntime): boolean => llm.supportsToolChoice('provider', 'model')`
    writeFileSync(join(project, 'use.mts'), source)
    const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'use.mts']
    expect(await runProcess('tsc', flags, { cwd: project })).toMatchObject({ exitCode: 0, stdout: '' })
    await cli('unpatch')
    expect(snapshot(modules)).toEqual(before)
  })

  test('types that do not fit stay as they are, and stop nothing', async () => {
    await addTypes()
    rewrite(file('dsh-llm/lib/types/types.d.ts'), (text) => text.replace('GenerateOptions {', 'GenerateOptions<T> {'))
    const before = snapshot(modules)
    expect(await cli('patch')).toMatch(/types\.d\.ts do not fit and stay as they are/)
    expect(javaScriptIn(modules)).toEqual(javaScriptIn(patchedByGit))
    expect(readFileSync(file('dsh-llm/lib/types/types.d.ts'), 'utf8')).not.toContain('toolChoice')
    await cli('unpatch')
    expect(snapshot(modules)).toEqual(before)
  })

  test('types that were edited after patching stop nothing', async () => {
    await addTypes()
    await cli('patch')
    rewrite(file('dsh-llm/lib/types/index.d.ts'), (text) => `${text}// mine\n`)
    expect(await cli('patch')).toContain('Nothing to do.')
    await cli('unpatch')
    expect(javaScriptIn(modules)).toEqual(javaScriptIn(stock))
    expect(readFileSync(file('dsh-llm/lib/types/index.d.ts'), 'utf8')).toContain('// mine')
  })
})
