import { cpSync, existsSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { tmpdir } from 'node:os'
import { afterAll, expect, test } from 'vitest'
import { dshEntry } from '../../src/dsh/installs.ts'
import { startWeb } from '../../src/dsh/web.ts'
import { examplesIn, installExamples } from '../../src/install/doc-examples.ts'
import { hoistedProject } from '../../src/install/layouts.ts'
import { Machine } from '../../src/install/machine.ts'
import { REPO_ROOT } from '../../src/paths.ts'
import { runOrThrow } from '../../src/process.ts'
import { TASK_DONE, TASK_PROMPT, writeTaskFiles } from '../../src/simulator/task.ts'
import { addPostinstallScript, codeIn, patchedCode, toolChoiceSentBy } from './support.ts'

/** A repository of the work tree as it stands, so that uncommitted changes are tested too. */
async function commitWorkTree() {
  const repo = mkdtempSync(join(tmpdir(), 'dsh-tool-choice-repo-'))
  const files = await runOrThrow('git', ['ls-files', '-coz', '--exclude-standard'], { cwd: REPO_ROOT })
  for (const file of files.split('\0')) {
    if (file && existsSync(join(REPO_ROOT, file))) cpSync(join(REPO_ROOT, file), join(repo, file))
  }
  const identity = '-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false'
  await runOrThrow('sh', ['-ec', `git init; git add .; git ${identity} commit --no-verify -m test`], { cwd: repo })
  return repo
}

const machine = new Machine()
const repo = await commitWorkTree()
afterAll(() => {
  machine[Symbol.dispose]()
  rmSync(repo, { recursive: true })
})
machine.env.REPO = pathToFileURL(repo).href
const project = await hoistedProject(machine, 'project')
symlinkSync(dshEntry(project), join(machine.folder('global/bin'), 'dsh'))
const [shimFromGit, cliFromGit] = installExamples('Git URL')
const timeout = 600_000

test('a clone gives tarballs that protect dsh, on a machine without pnpm', { timeout }, async () => {
  using bare = new Machine()
  rmSync(bare.pnpm)
  using home = await bare.newHome()
  symlinkSync(dshEntry(project), join(bare.folder('global/bin'), 'dsh'))
  const addBundle = installExamples('Bundle')[0].replace(/^dsh/gm, 'npx -y -p pnpm -- dsh')
  const env = { ...home.env, REPO: machine.env.REPO, TARBALLS: undefined }
  await bare.shell(installExamples('Get the packages')[0] + addBundle, { env, timeoutMs: timeout })
  expect((await home.runTask(dshEntry(project))).outcome).toBe('kept')
})

test("the README's commands protect and patch the dsh on PATH", { timeout }, async () => {
  using user = new Machine()
  using home = await user.newHome()
  const own = await hoistedProject(user, 'own')
  symlinkSync(dshEntry(own), join(user.folder('global/bin'), 'dsh'))
  const [protect] = examplesIn('README.md', 'Protect your dsh', 'sh')
  const [keepCache] = examplesIn('README.md', 'Keep the cache, and look back', 'sh')
  expect(examplesIn('README.zh.md', '保护你的 dsh', 'sh')).toEqual([protect])
  const output = await user.shell(protect + keepCache, {
    env: { ...home.env, REPO: machine.env.REPO },
    timeoutMs: timeout,
  })
  expect(output).toContain('Protected: profile web')
  expect(codeIn(join(own, 'node_modules'))).toEqual(patchedCode())
})

test('the shim from a git URL protects a web session', { timeout }, async () => {
  using home = await machine.newHome()
  await machine.shell(shimFromGit, { env: home.env, timeoutMs: timeout })
  writeTaskFiles(home.sandbox.cwd)
  await using web = await startWeb(home.sandbox, dshEntry(project))
  expect(JSON.stringify(await web.prompt(await web.createSession('standard'), TASK_PROMPT))).toContain(TASK_DONE)
})

test('the CLI from a git URL patches dsh, and knows where the shim is', { timeout }, async () => {
  using home = await machine.newHome()
  addPostinstallScript(project)
  await machine.shell(cliFromGit, { cwd: project, timeoutMs: timeout })
  expect(codeIn(join(project, 'node_modules'))).toEqual(patchedCode())
  expect(await toolChoiceSentBy(machine, dshEntry(project))).toBe('none')

  const report = await machine.shell('pnpm exec dsh-tool-choice status --json || true', { cwd: project, env: home.env })
  const unquoted = (command: string) => command.replaceAll('$REPO', machine.env.REPO).replace(/['"\n]/g, '')
  expect(JSON.parse(report).next.map(unquoted)).toEqual([unquoted(shimFromGit)])
})
