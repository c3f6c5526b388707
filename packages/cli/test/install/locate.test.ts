/** Python's layouts, around a script that stands in for the executable. The testbed runs `patch` on the real one. */
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { findDsh, otherDshNote } from '../../src/install/locate.ts'

const RUNTIME = 'deepseek_harness_runtime/runtime/deepseek-harness-sdk-runtime-linux-x64'
let root

beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), 'locate-')))
  vi.spyOn(process, 'cwd').mockReturnValue(root)
})
afterEach(() => {
  vi.restoreAllMocks()
  vi.unstubAllEnvs()
  rmSync(root, { recursive: true })
})

function script(path, text) {
  mkdirSync(dirname(join(root, path)), { recursive: true })
  writeFileSync(join(root, path), text, { mode: 0o755 })
  return join(root, path)
}

function pipInstall(prefix, modules = 'lib/python3.12/site-packages', launcher = 'bin/dsh') {
  const python = script('pythons/python3.12', '')
  script(join(prefix, launcher), `#!${python}\nfrom deepseek_harness_runtime import main\n`)
  script(join(prefix, modules, `${RUNTIME}-rg`), '')
  return script(join(prefix, modules, RUNTIME), '#!/bin/sh\necho 0.2.1-rc.2\n')
}

const sealed = (executable) => ({ sealed: true, version: '0.2.1-rc.2', command: [executable] })

test.each([
  ['a virtual environment', 'lib/python3.12/site-packages', 'bin/dsh'],
  ["Debian's /usr/local", 'lib/python3.12/dist-packages', 'bin/dsh'],
  ['pip install --user on macOS', 'lib/python/site-packages', 'bin/dsh'],
  ['pip install --target', '.', 'bin/dsh'],
  ['Windows', 'Lib/site-packages', 'Scripts/dsh.exe'],
  ['pip install --user on Windows', 'site-packages', 'Scripts/dsh.exe'],
])('finds the executable from any path of %s', (_, modules, launcher) => {
  const executable = pipInstall('my env', modules, launcher)
  const paths = ['.', launcher, modules].map((path) => join(root, 'my env', path))
  for (const path of [...paths, executable, dirname(executable), dirname(dirname(executable))]) {
    expect(findDsh(path)).toMatchObject(sealed(executable))
  }
})

test('follows the link that pipx and uv put on PATH', () => {
  const executable = pipInstall('tools/dsh')
  mkdirSync(join(root, 'bin'))
  symlinkSync(join(root, 'tools/dsh/bin/dsh'), join(root, 'bin/dsh'))
  vi.stubEnv('PATH', join(root, 'bin'))
  expect(findDsh(undefined)).toMatchObject(sealed(executable))
})

test("on Windows, finds pip's dsh.exe through PATHEXT, also where pipx or uv copied it to", () => {
  const executable = pipInstall('my venv', 'Lib/site-packages', 'Scripts/dsh.exe')
  script(
    '.local/bin/dsh.exe',
    `MZ\0#!"${root}/my venv/Scripts/python.exe"\r\nPK from deepseek_harness_runtime import main`,
  )
  const code = `Object.defineProperty(process, 'platform', { value: 'win32' })
    const { findDsh } = await import('${import.meta.resolve('../../src/install/locate.ts')}')
    console.log(findDsh().command[0])`
  const env = { PATH: join(root, '.local/bin'), PATHEXT: '.exe' }
  const found = execFileSync(process.execPath, ['--input-type=module', '-e', code], {
    cwd: root,
    env,
    encoding: 'utf8',
  })
  expect(found.trim()).toBe(executable)
})

test.each([
  ['npm', 'dsh.cmd', '"%_prog%" "%dp0%\\node_modules\\@deepseek-ai\\dsh\\lib\\bin.js" %*'],
  ['pnpm', 'node_modules/.bin/dsh.CMD', 'node "%~dp0\\..\\@deepseek-ai\\dsh\\lib\\bin.js" %*'],
])("follows %s's batch file", (_, launcher, text) => {
  script('npm/node_modules/@deepseek-ai/dsh/package.json', '{"name":"@deepseek-ai/dsh","version":"1.0.0"}')
  expect(findDsh(script(`npm/${launcher}`, text))).toMatchObject({ version: '1.0.0' })
})

test("takes the launcher's own Python when two share a prefix", () => {
  pipInstall('.local', 'lib/python3.10/site-packages')
  const executable = pipInstall('.local')
  expect(findDsh(join(root, '.local/bin/dsh'))).toMatchObject(sealed(executable))
})

test("asks a version manager's Python", () => {
  const executable = pipInstall('versions/3.12')
  script('shims/python3', `#!/bin/sh\necho ${executable}\n`)
  expect(findDsh(script('shims/dsh', '#!/bin/sh\nexec pyenv exec dsh "$@"\n'))).toMatchObject(sealed(executable))
})

test("prefers the project's environment, and says how to reach the dsh on PATH", () => {
  const [own, other] = [pipInstall('.venv'), pipInstall('other')]
  vi.stubEnv('PATH', join(root, 'other/bin'))
  const dsh = findDsh(undefined)
  expect(dsh).toMatchObject(sealed(own))
  expect(otherDshNote(dsh, undefined)).toContain(dirname(other))
})

test('gives the command that runs a dsh from npm', () => {
  script('node_modules/@deepseek-ai/dsh/package.json', '{"name":"@deepseek-ai/dsh","version":"1.0.0"}')
  const command = [process.execPath, join(root, 'node_modules/@deepseek-ai/dsh/lib/bin.js')]
  expect(findDsh(root)).toMatchObject({ sealed: false, version: '1.0.0', command })
})

test('takes no other program for dsh', () => {
  pipInstall('usr', undefined, 'bin/other')
  expect(() => findDsh(script('usr/bin/dsh', '#!/bin/sh\necho distributed shell\n'))).toThrow(/Found no dsh/)
})
