import { readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { dshEntry } from '../../src/dsh/installs.ts'
import { examplesIn, installExamples } from '../../src/install/doc-examples.ts'
import type { Home } from '../../src/install/machine.ts'
import { REPO_ROOT, SHIM_ENTRY } from '../../src/paths.ts'
import { codeIn, patchedCode, snapshot } from './support.ts'
import { workbench } from './workbench.ts'

const { machine, project, modules, stock, file } = await workbench()
symlinkSync(dshEntry(project), join(machine.prefix, 'bin/dsh'))
const [homeRow] = installExamples('Home-level row', 'yaml')
const [, , removeBundle, removeFromHome] = installExamples('Removing everything')[0].split('\n')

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
    expect(asInManual).toBe(examplesIn('docs/cli.md', 'status', 'text')[0])

    await machine.shell(stdout.split('Next:')[1], { env: home.env })
    expect(await status(home)).toMatchObject({ protected: true, findings: [], next: [] })
    expect(codeIn(modules)).toEqual(patchedCode())
    expect((await status(home, '--profile', 'headless')).protected).toBe(true)
  })

  test("tarballs: the CLI's tarball carries the shim", async () => {
    using home = await machine.newHome()
    await machine.shell(installExamples('Tarballs')[0], { env: home.env })
    expect(await status(home)).toMatchObject({ protected: true, codes: [] })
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

describe('the command line', () => {
  test("the manual's commands run", async () => {
    using home = await machine.newHome()
    home.sandbox.setPlugins([{ id: 'shim', name: SHIM_ENTRY }])
    const output = await machine.shell(examplesIn('docs/cli.md', 'Check, patch and look back', 'sh')[0], {
      cwd: project,
      env: home.env,
    })
    expect(output).toContain('"state": "patched"')
    expect(snapshot(modules)).toEqual(stock)
  })

  test("--try finds the hunks that moved in npm's dsh-llm 0.1.1-rc.2, and patches it as git does", async () => {
    const byGit = machine.folder('by git/node_modules/@deepseek-ai/dsh-llm')
    const tarball = (await machine.shell('npm pack --silent @deepseek-ai/dsh-llm@0.1.1-rc.2')).trim()
    for (const dir of [file('dsh-llm'), byGit])
      await machine.shell(`tar -xzf ${tarball} --strip-components=1 -C "${dir}"`)
    const stem = join(REPO_ROOT, 'patches/0.1.0-rc.8/@deepseek-ai+dsh-llm+0.1.0-rc.8')
    await machine.shell(`cd 'by git' && git apply "${stem}.patch" && git apply "${stem}+002+logit-bias.patch"`)
    using home = await machine.newHome()
    expect((await status(home)).codes).toContain('unverified')

    expect(await machine.shell('dsh-tool-choice patch --try')).toContain('put tool_choice on the wire')
    for (const path of ['lib/index.js', 'lib/types/index.d.ts', 'lib/types/types.d.ts']) {
      expect(readFileSync(file(`dsh-llm/${path}`), 'utf8')).toBe(readFileSync(join(byGit, path), 'utf8'))
    }
  })

  test('the checkout reads as patched, and status names the other dsh', async () => {
    using home = await machine.newHome()
    const { stdout } = await machine.cli(['status', '--json'], { cwd: REPO_ROOT, env: home.env })
    const { packages, findings, next } = JSON.parse(stdout)
    expect(findings.at(-1).message).toContain(`For the one on PATH, add '${file('dsh')}'`)
    expect(packages.map(({ state }) => state)).toEqual(['patched', 'patched', 'patched', 'patched'])
    expect(next).toEqual(['dsh-tool-choice setup'])
  })

  test('a closed pipe is quiet', async () => {
    expect(await machine.shell('(dsh-tool-choice status 2> errors || true) | true; cat errors')).toBe('')
  })

  test('on a Node without zstd, status works and audit says what it needs', async () => {
    const NODE_OPTIONS = `--import="data:text/javascript,import zlib from 'node:zlib'; delete zlib.zstdDecompressSync"`
    const env = { ...machine.env, NODE_OPTIONS }
    expect((await machine.cli(['status'], { env })).stdout).toContain('NOT protected')
    expect(await machine.cli(['audit', '--json'], { env })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/^dsh-tool-choice: Reading logs needs Node 22\.19.*\n$/),
    })
  })
})
