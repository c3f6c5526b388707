import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, describe, expect, test } from 'vitest'
import { CURRENT_RELEASE, hostFor, OLD_RELEASE } from '../../src/dsh/hosts.ts'
import { examplesIn, installExamples } from '../../src/install/doc-examples.ts'
import { Machine } from '../../src/install/machine.ts'
import { Repository } from '../../src/install/repository.ts'
import { CLI_ENTRY, REPO_ROOT, SHIM_DIR } from '../../src/paths.ts'
import { runProcess } from '../../src/process.ts'

const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'))
const [setUp] = installExamples('Set up')

test('every page gives the same commands', () => {
  expect(examplesIn('README.md', 'dsh-tool-choice', 'sh')).toEqual([setUp])
  expect(examplesIn('README.zh.md', 'dsh-tool-choice', 'sh')).toEqual([setUp])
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

describe('from a git URL', async () => {
  const machine = new Machine()
  const repository = await Repository.ofWorkTree()
  machine.env.REPO = repository.url
  afterAll(() => [machine, repository].forEach((each) => each[Symbol.dispose]()))

  test(`dsh ${CURRENT_RELEASE}: one command protects it, and one removes the shim`, async () => {
    const host = await hostFor(CURRENT_RELEASE)
    machine.putOnPath(host)
    using home = await machine.newHome(CURRENT_RELEASE)
    expect(await machine.shell(setUp, { env: home.env })).toMatch(
      /headless +added\n +sdk +added\n +sdk-minimal +added\n +web +added/,
    )
    expect((await home.runTask(host)).outcome).toBe('kept')

    await machine.shell(installExamples('Remove')[0], { env: home.env })
    expect(existsSync(join(home.sandbox.home, 'tool-choice-shim'))).toBe(false)
    expect((await home.runTask(host)).stderr).toContain('CONTEXT_WINDOW_EXCEEDED')
  })
})

describe('what is left', () => {
  function userWith(profiles: Record<string, string> = {}) {
    const machine = new Machine()
    const home = machine.env.DSH_HOME
    for (const [name, manifest] of Object.entries(profiles)) {
      writeFileSync(join(machine.folder(`dsh home/profiles/${name}`), 'package.json'), manifest)
    }
    const cli = (args, env = {}) =>
      runProcess(process.execPath, [CLI_ENTRY, ...args], {
        cwd: machine.root,
        env: { ...machine.env, ...env },
      })
    return Object.assign(machine, { home, run: cli })
  }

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
    using user = userWith({ damaged: '{', desktop: '{}', mine: '{}' })
    user.putOnPath(await hostFor(CURRENT_RELEASE))
    const named = ['damaged', 'desktop', 'mine', 'no/such'].flatMap((name) => ['--profile', name])
    const { exitCode, stdout } = await user.run(['setup', ...named])
    expect(stdout).toMatch(/damaged +LEFT: Cannot read .*package\.json/)
    expect(stdout).toContain(`plugin page, install this path: ${join(user.home, 'tool-choice-shim')}\n`)
    expect(stdout).toMatch(/mine +added/)
    expect(stdout).toMatch(/no\/such +LEFT: `dsh plugin` failed:[^]*invalid profile name/)
    expect(stdout).toContain('Not set up: damaged, desktop, no/such.')
    expect(exitCode).toBe(1)

    // As dsh's plugin page switches a bundle off.
    const manifest = join(user.home, 'profiles/mine/package.json')
    writeFileSync(manifest, JSON.stringify({ ...readJson(manifest), dsh: undefined }))
    expect((await user.run(['setup', '--profile', 'mine'])).stdout).toMatch(/mine +LEFT: The shim is switched off/)
  })

  test("the bundle is not added beside a row that has its id, unless that row is a preset's", async () => {
    using user = userWith({ web: '{}' })
    user.putOnPath(await hostFor(OLD_RELEASE))
    const rows = join(user.home, 'cordis.patch.yml')
    writeFileSync(rows, '- insert:\n    - { id: tool-choice, name: dsh-tool-choice, disabled: !!js false }\n')
    const refused = await user.run(['setup', '--profile', 'web'])
    expect(refused).toMatchObject({ exitCode: 1, stdout: expect.stringContaining(`LEFT: ${rows} inserts a row`) })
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

    expect(await user.run(['remove'], { npm_config_cache: undefined })).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('Still in: headless, web.'),
    })
    expect(existsSync(join(user.home, 'profiles/web/node_modules/dsh-tool-choice/dist/index.js'))).toBe(true)
    expect(await user.run(['remove'])).toMatchObject({ exitCode: 0, stdout: expect.stringContaining(rows) })
  })
})
