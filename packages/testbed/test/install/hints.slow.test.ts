/** However the CLI was installed, the commands that it prints are short and work when pasted. */
import { writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { Log, MARKUP, save } from '../../../cli/test/history/support.ts'
import { CURRENT_RELEASE, hostFor } from '../../src/dsh/hosts.ts'
import { Machine } from '../../src/install/machine.ts'
import { Repository } from '../../src/install/repository.ts'

const SPEC = '"dsh-tool-choice-cli@git+$REPO"'
const repository = await Repository.ofWorkTree()
afterAll(() => repository[Symbol.dispose]())

test.each([
  ['npm, global', `npm install --global --allow-git=root ${SPEC}`, '', /^dsh-tool-choice /],
  ['pnpm, global', `pnpm add --global ${SPEC}`, '', /^dsh-tool-choice /],
  ['pnpm, in a project', `pnpm add ${SPEC}`, 'pnpm exec', /^\.\.\/node_modules\/\.bin\/dsh-tool-choice /],
  ['npm, in a project', `npm install --allow-git=root ${SPEC}`, 'npm exec --', /^\.\.\/node_modules\/\.bin\//],
  ['npx', 'true', 'npx -y --allow-git=root -p "git+$REPO"', /^node /],
])('%s', async (_name, install, runner, start) => {
  using machine = new Machine()
  machine.putOnPath(await hostFor(CURRENT_RELEASE))
  using home = await machine.newHome(CURRENT_RELEASE)
  const PNPM_HOME = machine.folder('pnpm home')
  const PATH = [join(PNPM_HOME, 'bin'), home.env.PATH].join(delimiter)
  const env = { ...home.env, REPO: repository.url, PNPM_HOME, PATH }
  writeFileSync(join(machine.folder('project'), 'package.json'), '{}')
  await machine.shell(install, { cwd: machine.folder('project'), env })
  const shell = (script: string) => machine.shell(script, { cwd: machine.folder('project/src'), env })

  const [setUp] = JSON.parse(await shell(`${runner} dsh-tool-choice status --json || true`)).next
  expect(setUp).toMatch(start)
  await shell(setUp)
  expect(await shell(`${runner} dsh-tool-choice status`)).toMatch(/^Protected/)

  const lost = new Log().user('Rename the parser.').compact('bad', { saved: MARKUP })
  save(lost, 'sessions/app/session.jsonl', home.sandbox.home)
  const [, recover] = /^ +(.* recover --brief .*)$/m.exec(await shell(`${runner} dsh-tool-choice audit`))
  expect(recover).toMatch(start)
  expect(await shell(recover)).toContain('Rename the parser.')
})
