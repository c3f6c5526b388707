import { existsSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { CURRENT_RELEASE, hostFor, OLD_RELEASE } from '../../src/dsh/hosts.ts'
import { examplesIn, installExamples } from '../../src/install/doc-examples.ts'
import { Machine } from '../../src/install/machine.ts'
import { CLI_ENTRY, REPO_ROOT, SHIM_DIR } from '../../src/paths.ts'
import { runProcess } from '../../src/process.ts'

const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'))
const [setUp] = installExamples('Set up')

test('every page gives the same commands', () => {
  expect(examplesIn('README.md', 'dsh-tool-choice', 'sh')[0]).toBe(setUp)
  expect(examplesIn('README.zh.md', 'dsh-tool-choice', 'sh')[0]).toBe(setUp)
  expect(examplesIn('packages/shim/README.md', 'Usage', 'sh')).toEqual([setUp])
  expect(examplesIn('packages/cli/README.md', 'dsh-tool-choice-cli', 'sh')).toEqual([
    setUp,
    installExamples('Global')[0],
  ])
})

test("the root package, which a git URL installs, has the CLI's dependencies and no script that npm would run", () => {
  const { dependencies, scripts, workspaces } = readJson(REPO_ROOT, 'package.json')
  expect(dependencies).toEqual({
    ...readJson(REPO_ROOT, 'packages/cli/package.json').dependencies,
    rolldown: expect.any(String),
  })
  expect(Object.keys(scripts).filter((name) => /^(?:build|(?:pre|post)?install|prepack|prepare)$/.test(name))).toEqual(
    [],
  )
  expect(workspaces).toBeUndefined()
})

/** A machine with no pnpm, and a home with these profile manifests. */
function userWith(profiles: Record<string, string> = {}) {
  const machine = new Machine()
  rmSync(machine.pnpm)
  const home = machine.env.DSH_HOME
  for (const [name, manifest] of Object.entries(profiles)) {
    writeFileSync(join(machine.folder(`dsh home/profiles/${name}`), 'package.json'), manifest)
  }
  const cli = (args, env = {}) =>
    runProcess(process.execPath, [CLI_ENTRY, ...args], { cwd: machine.root, env: { ...machine.env, ...env } })
  return Object.assign(machine, { home, run: cli })
}

test(`dsh ${CURRENT_RELEASE}: one command protects it, and one removes the shim`, async () => {
  using user = userWith()
  const host = await hostFor(CURRENT_RELEASE)
  user.putOnPath(host)
  using home = await user.newHome(CURRENT_RELEASE)
  expect((await user.run(['setup'], home.env)).stdout).toMatch(
    /headless +added\n +sdk +added\n +sdk-minimal +added\n +web +added/,
  )
  expect((await home.runTask(host)).outcome).toBe('kept')
  expect((await user.run(['setup'], home.env)).stdout).toMatch(/^Already had.*\n +headless +has it/)

  expect(await user.run(['remove', user.root], home.env)).toMatchObject({ exitCode: 0 })
  expect(existsSync(join(home.sandbox.home, 'tool-choice-shim'))).toBe(false)
  expect(await user.shell('dsh --profile headless --dump-config', { env: home.env })).not.toContain('tool-choice')
})

test('a home such as Windows users have, on a Node whose cpSync and rmSync do nothing there', async () => {
  using user = userWith()
  const home = user.folder("Zoë O'Neil & 张伟/.dsh")
  const preload = join(user.root, 'windows.cjs')
  writeFileSync(preload, "Object.assign(require('node:fs'), { cpSync() {}, rmSync() {} })")
  const env = { DSH_HOME: home, NODE_OPTIONS: `--require "${preload}"` }
  user.putOnPath(await hostFor(OLD_RELEASE))
  writeFileSync(join(user.folder("Zoë O'Neil & 张伟/.dsh/tool-choice-shim"), 'old.js'), '')

  expect((await user.run(['setup', '--profile', 'web'], env)).stdout).toMatch(/^Updated.*\n +web +added/)
  const installed = join(home, 'profiles/web/node_modules/dsh-tool-choice')
  expect(readdirSync(installed)).toEqual(['cordis.patch.yml', 'dist', 'examples', 'package.json'])
  await user.run(['remove'], env)
  expect(readdirSync(home)).toEqual(['profiles'])
  expect(readdirSync(dirname(installed))).toEqual([])
})

describe('what is left', () => {
  test('a damaged lockfile is named, and none is started beside packages that only pnpm can lock', async () => {
    using user = userWith({ damaged: '{}', unlocked: '{ "dependencies": { "other": "1.0.0" } }' })
    writeFileSync(join(user.home, 'profiles/damaged/pnpm-lock.yaml'), 'importers: {\n')
    const { stdout } = await user.run(['setup'])
    expect(stdout).toMatch(/damaged +NOT DONE: .*pnpm-lock\.yaml is not valid YAML.*\n +unlocked +added/)
    expect(existsSync(join(user.home, 'profiles/unlocked/pnpm-lock.yaml'))).toBe(false)
  })

  test('with no dsh and no profile, nothing is written', async () => {
    using user = userWith()
    expect(await user.run(['setup'])).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Found no dsh') })
    expect(existsSync(user.home)).toBe(false)
  })

  test('a dsh from PyPI is not given a home that it would never use', async () => {
    using user = userWith()
    user.putOnPath(await hostFor(CURRENT_RELEASE))
    const { exitCode, stderr } = await user.run(['setup'], { DSH_HOME: undefined, HOME: user.root })
    expect(stderr).toContain('Set DSH_HOME')
    expect(exitCode).toBe(1)
    expect(existsSync(join(user.root, '.dsh'))).toBe(false)
  })

  test('a profile that fails is named with its cause, and the others are done', async () => {
    using user = userWith({ busy: '{}', damaged: '{', desktop: '{}', mine: '{}' })
    user.putOnPath(await hostFor(OLD_RELEASE))
    writeFileSync(join(user.home, 'profiles/busy/package.json.lock'), `${process.pid}\n`)
    const named = ['busy', 'damaged', 'desktop', 'mine', 'no/such'].flatMap((name) => ['--profile', name])
    const { exitCode, stdout } = await user.run(['setup', ...named])
    expect(stdout).toMatch(/busy +NOT DONE: dsh \(process \d+\) is changing this profile/)
    expect(stdout).toMatch(/damaged +NOT DONE: Cannot read .*package\.json/)
    expect(stdout).toContain(`plugin page, install this path: ${join(user.home, 'tool-choice-shim')}\n`)
    expect(stdout).toMatch(/mine +added/)
    expect(stdout).toMatch(/no\/such +NOT DONE: `dsh plugin` failed:[^]*invalid profile name/)
    expect(stdout).toContain('Not set up: busy, damaged, desktop, no/such.')
    expect(exitCode).toBe(1)

    // As dsh's plugin page switches a bundle off.
    const manifest = join(user.home, 'profiles/mine/package.json')
    writeFileSync(manifest, JSON.stringify({ ...readJson(manifest), dsh: undefined }))
    expect((await user.run(['setup', '--profile', 'mine'])).stdout).toMatch(/mine +NOT DONE: The shim is switched off/)
  })

  test("the bundle is not added beside a row that has its id, unless that row is a preset's", async () => {
    using user = userWith({ web: '{}' })
    const rows = join(user.home, 'cordis.patch.yml')
    writeFileSync(rows, '- insert:\n    - { id: tool-choice, name: dsh-tool-choice, disabled: !!js false }\n')
    const refused = await user.run(['setup', '--profile', 'web'])
    expect(refused).toMatchObject({ exitCode: 1, stdout: expect.stringContaining(`NOT DONE: ${rows} inserts a row`) })
    expect(readJson(user.home, 'profiles/web/package.json')).toEqual({})

    const preset = readFileSync(join(SHIM_DIR, 'examples/preset/cordis.patch.yml'), 'utf8')
    writeFileSync(rows, preset + installExamples('Bundle', 'yaml')[0])
    expect((await user.run(['setup', '--profile', 'web'])).stdout).toMatch(/web +added/)
  })

  test('a dsh that only npx has is found; remove names the rows, and keeps the folder while it is linked', async () => {
    using user = userWith()
    const { projectDir } = await hostFor(OLD_RELEASE)
    symlinkSync(projectDir, join(user.folder('npm/_npx'), 'some-hash'))
    const { version } = readJson(REPO_ROOT, 'packages/shim/package.json')
    const { stdout } = await user.run(['setup'])
    const asInManual = stdout.replace(user.home, '/home/me/.dsh').replace(version, 'VERSION')
    expect(asInManual).toBe(installExamples('Set up', 'text')[0])
    const rows = join(user.home, 'profiles/web/cordis.patch.yml')
    writeFileSync(rows, installExamples('Bundle', 'yaml')[0])

    // As the desktop app's plugin page leaves its profile.
    renameSync(join(user.home, 'profiles/headless'), join(user.home, 'profiles/desktop'))
    expect(await user.run(['remove'])).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining(
        `Still in: desktop. Do what is said above, then run this again.\nDelete the shim's rows from ${rows}`,
      ),
    })
    expect(existsSync(join(user.home, 'profiles/desktop/node_modules/dsh-tool-choice/dist/index.js'))).toBe(true)
  })
})
