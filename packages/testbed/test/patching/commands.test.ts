/** The built `patch` and `unpatch` on dsh 0.2.1-rc.2, for what needs a process or a dsh that runs. */
import { cpSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { CURRENT_RELEASE } from '../../src/dsh/hosts.ts'
import { wheelDir } from '../../src/dsh/wheel.ts'
import { CLI_ENTRY } from '../../src/paths.ts'
import { runProcess } from '../../src/process.ts'
import { codeIn, rewrite, snapshot, stockModules } from '../install/support.ts'
import { appendComment, javaScriptIn, wheelInstall } from './support.ts'

const { project, modules, stock, patched, file, setVersion, cli } = await wheelInstall(CURRENT_RELEASE)

test.each(['patch', 'unpatch'])('%s says in two lines that a sealed dsh needs only the shim', async (command) => {
  expect(await cli([command, join(await wheelDir(), 'bin/dsh')])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^dsh 0\.2\.1-rc\.2 at .* cannot be patched\.\nThe shim is enough.*\n$/),
  })
})

test.each([
  [['patch', 'nowhere'], /nowhere does not exist\. Pass the folder/],
  [['unpatch', '.'], /Found no dsh in .*\. Pass the folder/],
  [['status'], /Found no dsh in this project or on PATH/],
  [['patch', '--force'], /unknown option '--force'\nAdd --help/],
])('%j with no dsh names the fix', async (args, message) => {
  const { exitCode, stderr } = await runProcess(process.execPath, [CLI_ENTRY, ...args], { cwd: '/', env: {} })
  expect(stderr).toMatch(message)
  expect(stderr).not.toMatch(/^\s+at /m)
  expect(exitCode).toBe(1)
})

test("the patched types compile, with 0.1.0-rc.8's declarations standing in for npm's", async () => {
  const types = join(await stockModules(), '@deepseek-ai/dsh-llm/lib/types')
  cpSync(types, file('dsh-llm/lib/types'), { recursive: true, filter: (path) => !path.endsWith('.js') })
  await cli(['patch'])
  const source = `import type { GenerateOptions, LlmAdapter, LlmRuntime } from '@deepseek-ai/dsh-llm'
    export const choice: GenerateOptions['toolChoice'] = 'none'
    export const ask = (llm: LlmAdapter | LlmRuntime): boolean => llm.supportsToolChoice('provider', 'model')`
  writeFileSync(join(project, 'use.mts'), source)
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--lib', 'es2024', 'use.mts']
  expect(await runProcess('tsc', flags, { cwd: project })).toMatchObject({ exitCode: 0, stdout: '' })
})

test('a run that is killed halfway leaves its lock, and the next run still finishes', async () => {
  const preload = pathToFileURL(join(import.meta.dirname, '../../src/install/fault-preload.ts'))
  const fault = { NODE_OPTIONS: `--import=${preload}`, FAULT: 'kill', FAULT_DIR: modules, FAULT_STEP: '7' }
  const leavings = () => readdirSync(file('dsh')).filter((name) => name.startsWith('.'))
  expect((await cli(['patch'], fault)).exitCode).toBeNull()
  expect([stock, patched]).not.toContainEqual(codeIn(modules))
  expect(leavings()).toHaveLength(1)

  expect(await cli(['patch'])).toMatchObject({ exitCode: 0, stderr: '' })
  expect(codeIn(modules)).toEqual(patched)
  expect(leavings()).toEqual([])
})

test('--try installs patches that pass on loopback, and unpatch takes them out', async () => {
  setVersion('0.9.0')
  rewrite(file('dsh-llm/lib/index.js'), appendComment)
  const before = snapshot(modules)
  expect((await cli(['patch', '--try'])).stdout).toContain('put tool_choice on the wire')
  expect(javaScriptIn(modules)).toMatchObject({
    '@deepseek-ai/dsh-llm-deepseek/lib/index.js': patched['@deepseek-ai/dsh-llm-deepseek/lib/index.js'],
  })
  expect((await cli(['patch'])).stdout).toContain('from an earlier `patch --try` are in place')
  await cli(['unpatch'])
  expect(snapshot(modules)).toEqual(before)
})

test.each([
  ['dsh-llm-deepseek', /(?<=\t\t\.\.\.options\.tools === void 0[^]*?)\n\t};/, ', tool_choice: undefined$&', 'stderr'],
  ['dsh-llm-pi-ai', 'headers: requestHeaders(profile.headers)\n\t\t\t\t}', '$& && { apiKey }', 'stdout'],
])('--try changes nothing if %s drops the field, and fails no postinstall', async (name, from, to, stream) => {
  setVersion('0.9.0')
  rewrite(file(`${name}/lib/index.js`), (text) => text.replace(from, to))
  const before = snapshot(modules)
  const result = await cli(['patch', '--try'], { npm_lifecycle_event: stream === 'stdout' ? 'postinstall' : 'test' })
  expect(result[stream]).toMatch(new RegExp(`${name}.*: its request has no tool_choice.*\nNothing was changed`))
  expect(result.exitCode).toBe(stream === 'stdout' ? 0 : 1)
  expect(snapshot(modules)).toEqual(before)
})
