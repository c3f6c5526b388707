import { cpSync, readdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { describe, expect, test } from 'vitest'
import { dshEntry } from '../../src/dsh/installs.ts'
import { examplesIn, installExamples } from '../../src/install/doc-examples.ts'
import type { Home } from '../../src/install/machine.ts'
import { REPO_ROOT } from '../../src/paths.ts'
import { codeIn, patchedCode, rewrite } from './support.ts'
import { workbench } from './workbench.ts'

const { machine, project, modules, file } = await workbench()
symlinkSync(dshEntry(project), join(machine.prefix, 'bin/dsh'))
await machine.shell('mkdir shim && tar -xzf "$TARBALLS/dsh-tool-choice.tgz" --strip-components=1 -C shim')
const shimDir = join(machine.root, 'shim')
const [homeRow] = installExamples('Home-level row', 'yaml')
const [, , removeBundle, removeFromHome] = installExamples('Removing everything')

async function status({ env }: Home, ...args: string[]) {
  const { exitCode, stdout, stderr } = await machine.cli(['status', '--json', ...args], { env })
  expect(stderr).toBe('')
  const report = JSON.parse(stdout)
  expect(exitCode).toBe(report.protected ? 0 : 1)
  return { ...report, codes: report.findings.map(({ code }) => code).filter((code) => code !== 'unpatched') }
}

describe('routes to protection, as the manual gives them', () => {
  test("a new user pastes status's commands, and is protected and patched", async () => {
    using home = await machine.newHome()
    const { exitCode, stdout } = await machine.cli(['status'], { env: home.env })
    expect(exitCode).toBe(1)
    expect(readdirSync(home.sandbox.home)).not.toContain('profiles')
    const asInManual = stdout
      .replace(file('dsh'), '/usr/local/lib/node_modules/@deepseek-ai/dsh')
      .replace(home.sandbox.home, '/home/me/.dsh')
    expect(asInManual).toBe(examplesIn('docs/status.md', 'Status', 'text')[0])

    await machine.shell(stdout.split('Next:')[1], { env: home.env })
    expect(await status(home)).toMatchObject({ protected: true, findings: [], next: [] })
    expect(codeIn(modules)).toEqual(patchedCode())
    expect((await status(home, '--profile', 'headless')).protected).toBe(true)
  })

  test('bundle: it protects, takes options by id, replaces the gate, and comes out again', async () => {
    using home = await machine.newHome()
    const { env, sandbox } = home
    // A stand-in with the gate's name and row.
    const gateManifest = { name: 'dsh-compaction-tools-gate', version: '1.0.0', dsh: { bundle: { patch: 'rows.yml' } } }
    sandbox.writeHomeFile('gate/package.json', JSON.stringify(gateManifest))
    sandbox.writeHomeFile('gate/rows.yml', '- insert: [{ id: compaction-tools-gate, name: dsh-compaction-tools-gate }]')
    await machine.shell(`dsh plugin --profile web add "$DSH_HOME/gate"\n${installExamples('Bundle')[0]}`, { env })
    const [removeGate] = installExamples('Moving from dsh-compaction-tools-gate')
    expect(await status(home)).toMatchObject({ codes: ['older-gate'], next: [removeGate.trim(), expect.anything()] })

    await machine.shell(removeGate, { env })
    sandbox.writeHomeFile(
      'profiles/web/cordis.patch.yml',
      installExamples('Moving from dsh-compaction-tools-gate', 'yaml')[0]
        .replace('thinking-model', 'stub')
        .replace('plain-model', 'org/other'),
    )
    sandbox.writeHomeFile('profiles/headless/cordis.patch.yml', installExamples('Bundle', 'yaml')[0])
    expect(await status(home)).toMatchObject({ protected: true, codes: [] })
    const run = await home.runTask(dshEntry(project))
    expect(run.outcome).toBe('kept')
    expect(run.stderr).not.toContain('tool-choice')

    await machine.shell(removeBundle, { env })
    expect((await status(home)).codes).toEqual(['shim-absent', 'shim-absent'])
  })

  test('home-level row: it protects a profile that does not exist yet, and comes out again', async () => {
    using home = await machine.newHome()
    await machine.shell(installExamples('Home-level row')[0], { env: home.env })
    home.sandbox.writeHomeFile('cordis.patch.yml', homeRow)
    expect((await status(home, '--profile', 'headless')).protected).toBe(true)
    expect((await home.runTask(dshEntry(project))).outcome).toBe('kept')

    await machine.shell(removeFromHome, { env: home.env })
    expect((await status(home)).codes).toEqual(['shim-broken'])
  })
})

describe('what status finds', () => {
  const PROFILE = 'profiles/web/cordis.patch.yml'
  const HOME = 'cordis.patch.yml'
  const PRESET = '.agent-presets/mine/agent.cordis.yml'
  const OFF = '- { id: tool-choice, disabled: true }'
  const inGroup = (disabled: boolean) =>
    `- insert: [{ id: g, name: 'cordis:group', group: true, disabled: ${disabled}, config: [] }]\n` +
    '- { id: g, insert: [{ id: shim, name: dsh-tool-choice }] }'

  async function homeWith(hasBundle: boolean, files: Record<string, string>, extraBundles: string[] = []) {
    const home = await machine.newHome()
    const bundles = [
      '@deepseek-ai/dsh-base',
      '@deepseek-ai/dsh-web-app',
      ...(hasBundle ? ['dsh-tool-choice'] : []),
      ...extraBundles,
    ]
    home.sandbox.writeHomeFile('profiles/web/package.json', JSON.stringify({ dsh: { profile: { bundles } } }))
    cpSync(shimDir, join(home.sandbox.home, 'profiles/web/node_modules/dsh-tool-choice'), { recursive: true })
    for (const [name, content] of Object.entries(files)) home.sandbox.writeHomeFile(name, content)
    return home
  }

  test.each<[string, boolean, Record<string, string>, string[]]>([
    ['installed but never mounted', false, {}, ['shim-absent']],
    ['a disabled bundle', true, { [PROFILE]: OFF }, ['shim-disabled']],
    ['the home outranks the profile', true, { [PROFILE]: OFF, [HOME]: '- { id: tool-choice, disabled: false }' }, []],
    [
      'a patch for another name',
      true,
      { [HOME]: '- { id: tool-choice, name: x, disabled: true }' },
      ['setting-ignored'],
    ],
    ['an expression', true, { [HOME]: '- id: tool-choice\n  disabled: !!js process.exit(7)' }, ['shim-unknown']],
    ['a group', false, { [HOME]: inGroup(false) }, []],
    ['a disabled group', false, { [HOME]: inGroup(true) }, ['shim-disabled']],
    ['a file URL', false, { [PROFILE]: `- insert: [{ name: '${pathToFileURL(shimDir)}/dist/index.js' }]` }, []],
    ['a path that is gone', false, { [HOME]: '- insert: [{ name: ./dsh-tool-choice/index.js }]' }, ['shim-broken']],
    ['a folder for a path', false, { [HOME]: '- insert: [{ name: ./node_modules/dsh-tool-choice }]' }, ['shim-broken']],
    ['a misspelt option', true, { [HOME]: '- { id: tool-choice, config: { quite: true } }' }, ['setting-ignored']],
    ['a repeated id', true, { [HOME]: '- insert: [{ id: tool-choice, name: dsh-tool-choice }]' }, ['duplicate-row']],
    ['a preset alone', false, { [PRESET]: installExamples('Preset', 'yaml')[0] }, ['shim-preset-only']],
    ['malformed YAML', true, { [HOME]: '[]\n- id: tool-choice' }, ['unreadable']],
    ['an empty file', true, { [HOME]: '' }, ['unreadable']],
    [
      'a second profile',
      true,
      { 'profiles/headless/package.json': '{"dsh":{"profile":{"bundles":["@deepseek-ai/dsh-base"]}}}' },
      ['shim-absent'],
    ],
  ])('%s', async (_name, hasBundle, files, codes) => {
    using home = await homeWith(hasBundle, files)
    expect(await status(home)).toMatchObject({ protected: codes.length === 0, codes })
  })

  test('the gate as a row is a warning that names its file', async () => {
    using home = await homeWith(true, { [PRESET]: '- { name: /opt/dsh-compaction-tools-gate/index.js }' })
    const report = await status(home)
    expect(report).toMatchObject({ protected: true, codes: ['older-gate'] })
    expect(report.findings[0].message).toContain(PRESET)
  })

  test('a shim that is not built', async () => {
    using home = await homeWith(true, {})
    rmSync(join(home.sandbox.home, 'profiles/web/node_modules/dsh-tool-choice/dist'), { recursive: true })
    expect((await status(home)).codes).toEqual(['shim-broken'])
  })

  test('a bundle that is not installed', async () => {
    using home = await homeWith(true, {}, ['dsh-gone'])
    expect((await status(home)).next[0]).toBe('dsh plugin --profile web install')
  })

  test('a patched copy in the profile is a warning, and a problem once dsh has moved on', async () => {
    using home = await homeWith(true, {})
    const copy = join(home.sandbox.home, 'profiles/web/node_modules/@deepseek-ai/dsh-llm')
    cpSync(`${join(REPO_ROOT, 'node_modules/@deepseek-ai/dsh-llm')}/`, copy, { recursive: true, dereference: true })
    expect(await status(home)).toMatchObject({ protected: true, codes: ['stale-copy'] })
    rewrite(file('dsh-llm/package.json'), (text) => JSON.stringify({ ...JSON.parse(text), version: '0.9.0' }))
    expect(await status(home)).toMatchObject({ protected: false, codes: ['stale-copy', 'unverified'] })
  })

  test('the checkout reads as patched, and status names the other dsh', async () => {
    using home = await machine.newHome()
    const { stdout } = await machine.cli(['status', '--json'], { cwd: REPO_ROOT, env: home.env })
    const { packages, findings, next } = JSON.parse(stdout)
    expect(findings.at(-1).message).toContain(`For the one on PATH, add '${file('dsh')}'`)
    expect(packages.map(({ state }) => state)).toEqual(['patched', 'patched', 'patched', 'patched'])
    expect(next).toEqual(['dsh-tool-choice setup'])
  })
})

describe('the command line', () => {
  test('a closed pipe is quiet', async () => {
    expect(await machine.shell('(dsh-tool-choice status 2> errors || true) | true; cat errors')).toBe('')
  })

  test('on a Node without zstd, status works and audit says what it needs', async () => {
    const NODE_OPTIONS = `--import="data:text/javascript,import zlib from 'node:zlib'; delete zlib.zstdDecompressSync"`
    const env = { ...machine.env, NODE_OPTIONS }
    expect((await machine.cli(['status'], { env })).stdout).toContain('NOT protected')
    expect(await machine.cli(['audit', '--json'], { env })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/^dsh-tool-choice: audit needs Node 22\.19.*\n$/),
    })
  })
})
