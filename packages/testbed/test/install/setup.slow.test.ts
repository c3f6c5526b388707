import { appendFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { CURRENT_RELEASE, hostFor, OLD_RELEASE, RELEASES } from '../../src/dsh/hosts.ts'
import { startWeb } from '../../src/dsh/web.ts'
import { installExamples } from '../../src/install/doc-examples.ts'
import { Machine } from '../../src/install/machine.ts'
import { measureSetup, SETUP_LIMITS } from '../../src/install/measure-setup.ts'
import { Repository } from '../../src/install/repository.ts'
import { CLI_ENTRY } from '../../src/paths.ts'
import { TASK_DONE, TASK_PROMPT, writeTaskFiles } from '../../src/simulator/task.ts'

const [setUp] = installExamples('Set up')

/** Puts `spec`'s commands before the machine's own. */
async function useTool(machine: Machine, spec: string, commands: string[]) {
  const prefix = machine.folder(spec)
  await machine.shell(`npm install --prefix . ${spec}`, { cwd: prefix })
  for (const command of commands) {
    const link = join(machine.root, 'tools', command)
    rmSync(link, { force: true })
    symlinkSync(join(prefix, 'node_modules/.bin', command), link)
  }
}

test('with no pnpm and empty caches, setup stays within its downloads and fetches no dsh', async () => {
  using repository = await Repository.ofWorkTree()
  const { megabytes, packages } = await measureSetup(repository)
  expect(megabytes).toBeLessThan(SETUP_LIMITS.megabytes)
  expect(packages).toContain('rolldown')
  expect(packages.filter((name) => name.startsWith('@deepseek-ai/'))).toEqual([])
})

test.each([
  { npm: 10, pnpm: 10, node: '20.19.0', release: CURRENT_RELEASE },
  { npm: 12, pnpm: 12, node: '24', release: OLD_RELEASE },
])(
  'Node $node, npm $npm, pnpm $pnpm, dsh $release: from a tarball to setup, to a new commit, to nothing',
  async ({ npm, pnpm, node, release }) => {
    using machine = await Machine.withTarballs()
    using repository = await Repository.ofWorkTree()
    const host = await hostFor(release)
    machine.putOnPath(host)
    await useTool(machine, `pnpm@${pnpm}`, ['pnpm'])
    await useTool(machine, `node-${process.platform}-${process.arch}@${node}`, ['node'])
    await useTool(machine, `npm@${npm}`, ['npm', 'npx'])
    expect(await machine.shell('node -v; npx -v; pnpm -v')).toMatch(new RegExp(`^v${node}.*\n${npm}\\..*\n${pnpm}\\.`))
    using home = await machine.newHome(release)
    const shell = (script: string) => machine.shell(script, { env: { ...home.env, REPO: repository.url } })

    await shell(installExamples('Bundle')[0])
    home.sandbox.writeHomeFile('profiles/headless/cordis.patch.yml', installExamples('Bundle', 'yaml')[0])
    const output = await shell(`exec 2>&1\n${setUp}`)
    expect(output).toMatch(/headless +replaced its own copy/)
    expect(output).not.toMatch(/engine/i)
    rmSync(machine.tarballs, { recursive: true })
    // pnpm and dsh take what setup wrote for their own work.
    await shell('dsh plugin --profile headless install --frozen-lockfile')

    appendFileSync(join(repository.dir, 'packages/shim/src/index.ts'), "console.error('the second commit')\n")
    await repository.commit()
    expect(await shell(setUp)).toMatch(/^Updated/)
    // The user's `quiet` still holds, so this is all that dsh prints.
    expect(await home.runTask(host)).toMatchObject({ outcome: 'kept', stderr: 'the second commit\n' })
    expect(await shell(installExamples('Check')[0])).toMatch(/^Protected/)

    await shell('dsh plugin --profile headless remove dsh-tool-choice')
    expect(await shell(installExamples('Remove')[0])).toMatch(/web +removed/)
    await shell('dsh plugin --profile web install --frozen-lockfile')
    expect(await shell('dsh --profile web --dump-config')).not.toContain('tool-choice')
  },
)

test.each([10, 11, 12].flatMap((pnpm) => RELEASES.map((release) => ({ pnpm, release }))))(
  'pnpm $pnpm, dsh $release: the lockfile of a new profile stays whole when another plugin is added',
  async ({ pnpm, release }) => {
    using machine = new Machine()
    machine.putOnPath(await hostFor(release))
    await useTool(machine, `pnpm@${pnpm}`, ['pnpm'])
    using home = await machine.newHome(release)
    const shell = (script: string) => machine.shell(`exec 2>&1\n${script}`, { env: home.env })
    const setUpWeb = () => shell(`node "${CLI_ENTRY}" setup --profile web`)
    const installFrozen = () => shell('dsh plugin --profile web install --frozen-lockfile')
    const addPlugin = (name: string, fields = {}) => {
      writeFileSync(join(machine.folder(name), 'rows.yml'), '[]')
      const manifest = { name, version: '1.0.0', dsh: { bundle: { patch: 'rows.yml' } }, ...fields }
      writeFileSync(join(machine.folder(name), 'package.json'), JSON.stringify(manifest))
      return shell(`npm pack ./${name}; dsh plugin --profile web add "$PWD/${name}-1.0.0.tgz" || true`)
    }

    await setUpWeb()
    await installFrozen()
    await shell('rm -r "$DSH_HOME/profiles/web"')
    await setUpWeb()
    expect(await addPlugin('other')).toContain('+ other')
    await installFrozen()
    expect(await setUpWeb()).toMatch(/web +has it/)
    if (release === CURRENT_RELEASE) {
      const refusal = await addPlugin('refused', { engines: { dsh: '99' } })
      expect(refusal).toContain('restored package.json, pnpm-lock.yaml, and node_modules')
    }

    // As pnpm 10 and 11 leave a profile that had a link and no lockfile.
    await shell(`sed -i.bak '/^ *dsh-tool-choice:$/,/version:/d' "$DSH_HOME/profiles/web/pnpm-lock.yaml"`)
    expect(await setUpWeb()).toMatch(/web +repaired its lockfile/)
    await installFrozen()
    await shell(`node "${CLI_ENTRY}" remove`)
    await installFrozen()
  },
)

test("the desktop app's plugin page takes the path that setup prints", async () => {
  using machine = new Machine()
  using home = await machine.newHome(CURRENT_RELEASE)
  home.sandbox.writeHomeFile('profiles/desktop/package.json', '{}')
  const output = await machine.shell(`node "${CLI_ENTRY}" setup || true`, { env: home.env })
  const [, spec] = /install this path: (.*)/.exec(output)

  // The web profile stands in for the app's, which only the app can start.
  writeTaskFiles(home.sandbox.cwd)
  await using web = await startWeb(home.sandbox, await hostFor(CURRENT_RELEASE))
  await web.rpc('pluginManager/installBundle', { args: { spec } })
  expect(JSON.stringify(await web.prompt(await web.createSession(), TASK_PROMPT))).toContain(TASK_DONE)
  expect(await machine.shell(`node "${CLI_ENTRY}" setup --profile web`, { env: home.env })).toMatch(/web +has it/)
})
