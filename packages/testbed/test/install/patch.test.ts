import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect, onTestFinished, test } from 'vitest'
import { dshEntry } from '../../src/dsh/installs.ts'
import { examplesIn } from '../../src/install/doc-examples.ts'
import { DSH } from '../../src/install/layouts.ts'
import { REPO_ROOT } from '../../src/paths.ts'
import { codeIn, hashOf, PACKAGES, patchedCode, rewrite, snapshot, toolChoiceSentBy } from './support.ts'
import { workbench } from './workbench.ts'

const bench = await workbench()
const { machine, project, modules, stock, cli, succeed, file, states, expectRefusal } = bench
const patched = patchedCode()
const patchedFiles = Object.keys(patched).filter((path) => patched[path] !== stock[path])
const carriedPatches = join(machine.prefix, 'lib/node_modules/dsh-tool-choice-cli/dist/patches')
const appendComment = (text: string) => `${text}// mine\n`

/** Changes the patch files that the installed CLI carries, until the returned function is called or the test ends. */
function editCarriedPatches(edit: () => void) {
  const restore = () => {
    rmSync(carriedPatches, { recursive: true })
    cpSync(join(REPO_ROOT, 'packages/cli/dist/patches'), carriedPatches, { recursive: true })
  }
  onTestFinished(restore)
  edit()
  return restore
}

describe('a verified dsh', () => {
  test('--dry-run changes nothing, both commands repeat, and file modes survive', async () => {
    chmodSync(file('dsh-llm/lib/index.js'), 0o750)
    expect(await succeed('patch', '--dry-run')).toMatch(/dsh-llm +would be patched +lib\/index\.js/)
    expect(snapshot(modules)).toEqual(stock)

    await succeed('patch')
    expect(codeIn(modules)).toEqual(patched)
    expect(statSync(file('dsh-llm/lib/index.js')).mode & 0o777).toBe(0o750)
    const afterPatch = snapshot(modules)
    expect(await succeed('patch')).toContain('Nothing to do.')
    expect(await succeed('unpatch', '--dry-run')).toContain('would be restored')
    expect(snapshot(modules)).toEqual(afterPatch)

    await succeed('unpatch')
    expect(await succeed('unpatch')).toContain('Nothing to do.')
    expect(snapshot(modules)).toEqual(stock)
  })

  test("the manual's commands run", async () => {
    using home = await machine.newHome()
    home.sandbox.setPlugins([{ id: 'shim', name: join(REPO_ROOT, 'packages/shim/dist/index.js') }])
    const output = await machine.shell(examplesIn('docs/cli.md', 'The CLI', 'sh')[0], { cwd: project, env: home.env })
    expect(output).toContain('"state": "patched"')
    expect(snapshot(modules)).toEqual(stock)
  })

  test('a second copy of a package is patched too, and one that dsh never loads is not', async () => {
    const [loaded, unused] = [file('dsh-llm-pi-ai'), join(modules, 'yaml')].map((owner) =>
      join(owner, 'node_modules/@deepseek-ai/dsh-llm'),
    )
    for (const copy of [loaded, unused]) cpSync(file('dsh-llm'), copy, { recursive: true })
    await succeed('patch')
    expect(readFileSync(join(loaded, 'lib/index.js'), 'utf8')).toContain('toolChoice')
    expect(readFileSync(join(unused, 'lib/index.js'), 'utf8')).not.toContain('toolChoice')
  })

  test('files from plain patch-package read as patched, and are restored', async () => {
    for (const path of patchedFiles) cpSync(join(REPO_ROOT, 'node_modules', path), join(modules, path))
    expect(await states()).toEqual(PACKAGES.map(() => 'patched'))
    await succeed('unpatch')
    expect(snapshot(modules)).toEqual(stock)
  })

  test("a newer CLI replaces an older one's patches, even in a file that it no longer touches", async () => {
    const upgrade = editCarriedPatches(() => {
      const main = join(
        carriedPatches,
        readdirSync(carriedPatches).find((name) => name.includes('+dsh-llm+')),
      )
      const path = 'node_modules/@deepseek-ai/dsh-llm/LICENSE'
      const extra = `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -1,1 +1,2 @@\n MIT License\n+older\n`
      rewrite(main, (text) => text.replace(/^\+(?!\+\+).*/m, '$& // older') + extra)
    })
    await succeed('patch')
    expect(readFileSync(file('dsh-llm/LICENSE'), 'utf8')).toContain('older')
    upgrade()

    expect(await states()).toEqual(['patched', 'outdated', 'patched', 'patched'])
    await succeed('patch')
    expect(codeIn(modules)).toEqual(patched)
    await succeed('unpatch')
    expect(snapshot(modules)).toEqual(stock)
  })

  test.each([[['unpatch']], [['patch', 'unpatch']]])(
    "the first release's saved originals open for %j",
    async (commands) => {
      const original = readFileSync(file('dsh-llm/lib/index.js'))
      rewrite(file('dsh-llm/lib/index.js'), (text) => `${text}// an older patch\n`)
      const name = `lib%2Findex.js.${hashOf(readFileSync(file('dsh-llm/lib/index.js'))).slice(0, 16)}.orig`
      mkdirSync(file('dsh-llm/.dsh-tool-choice'))
      writeFileSync(file(`dsh-llm/.dsh-tool-choice/${name}`), original)

      for (const command of commands) {
        await succeed(command)
        expect(codeIn(modules)).toEqual(command === 'patch' ? patched : stock)
      }
      expect(snapshot(modules)).toEqual(stock)
    },
  )
})

describe('refusals', () => {
  test('an edit that no hunk touches', async () => {
    rewrite(file('dsh-llm-pi-ai/lib/index.js'), appendComment)
    await expectRefusal(['patch'], /edited or deleted locally:\n.*dsh-llm-pi-ai\/lib\/index\.js\n/)
    expect(await states()).toEqual(['stock', 'stock', 'stock', 'edited'])
  })

  test('an edit after patching', async () => {
    await succeed('patch')
    rewrite(file('dsh-llm-pi-ai/lib/index.js'), appendComment)
    await expectRefusal(['unpatch'], /dsh-llm-pi-ai\/lib\/index\.js/)
  })

  test('a deleted file', async () => {
    rmSync(file('dsh-llm-pi-ai/lib/index.js'))
    await expectRefusal(['patch'], /dsh-llm-pi-ai\/lib\/index\.js/)
  })

  test.each(['dsh-llm-pi-ai/lib', 'dsh-llm-pi-ai/lib/index.js'])('read-only %s', async (path) => {
    const { mode } = statSync(file(path))
    chmodSync(file(path), 0o555)
    try {
      await expectRefusal(['patch'], /is read-only\. Make it writable/)
    } finally {
      chmodSync(file(path), mode)
    }
  })

  test.each([
    [['patch', 'nowhere'], /nowhere does not exist\. Pass the folder/],
    [['unpatch', 'tools'], /Found no dsh in .*tools\. Pass the folder/],
    [['status'], /Found no dsh in this project or on PATH/],
    [['patch', '--force'], /unknown option '--force'\nAdd --help/],
  ])('%j with no dsh names the fix', async (args, message) => {
    const { exitCode, stderr } = await machine.cli(args, { env: { ...machine.env, PATH: machine.folder('tools') } })
    expect(stderr).toMatch(message)
    expect(stderr).not.toMatch(/^\s+at /m)
    expect(exitCode).toBe(1)
  })
})

describe('interruptions', () => {
  // `patch` saves each original and then replaces each file; `unpatch` replaces each file and then tidies.
  const count = patchedFiles.length

  test('a kill halfway through patch leaves a dsh that runs, and the next run finishes', async () => {
    const checkHalfway = async () => {
      expect(await states()).toEqual(expect.arrayContaining(['patched', 'stock']))
      expect(await toolChoiceSentBy(machine, dshEntry(project))).toBeUndefined()
    }
    expect(await bench.killAndResume('patch', count + 3, checkHalfway)).toBe(true)
  })

  test.each([
    ['patch', 2],
    ['unpatch', 3],
    ['unpatch', count + 2],
  ] as const)('a kill of %s at step %i', async (command, step) => {
    expect(await bench.killAndResume(command, step)).toBe(true)
  })

  test('a failed write is rolled back', async () => {
    const { exitCode, stderr } = await bench.withFault('patch', 'full', 2 * count)
    expect(stderr).toMatch(/no space left on device\. Nothing was changed/)
    expect(exitCode).toBe(1)
    expect(snapshot(modules)).toEqual(stock)
  })

  test('runs at once take turns', async () => {
    const first = bench.withFault('patch', 'pause', count + 2)
    while (codeIn(modules)[patchedFiles[0]] === stock[patchedFiles[0]]) await setTimeout(20)
    const others = await Promise.all([succeed('patch'), succeed('patch')])
    expect((await first).exitCode).toBe(0)
    for (const output of others) expect(output).toContain('Nothing to do.')
    expect(codeIn(modules)).toEqual(patched)
  })
})

describe('an unverified dsh', () => {
  const isCode = (path: string) => path.includes('/lib')
  const onlyCode = (files: object) => Object.entries(files).filter(([path]) => isCode(path))

  test.each([[[DSH]], [[PACKAGES[1]]]])('a new version of %s is left alone, and the install goes on', async (names) => {
    bench.setVersion('0.9.0', names)
    const before = snapshot(modules)
    expect(await succeed('patch')).toMatch(/0\.9\.0.*\nNothing was changed\. The shim covers this version/)
    expect(snapshot(modules)).toEqual(before)
  })

  test('--try installs patches that pass, and unpatch takes them out', async () => {
    bench.setVersion('0.9.0')
    const before = snapshot(modules)
    expect(await succeed('patch', '--try')).toContain('put tool_choice on the wire')
    expect(onlyCode(codeIn(modules))).toEqual(onlyCode(patched))
    expect(await succeed('patch')).toContain('from an earlier `patch --try` are in place')
    await succeed('unpatch')
    expect(snapshot(modules)).toEqual(before)
  })

  test("--try finds the hunks that moved in npm's dsh-llm 0.1.1-rc.2, and patches it as git does", async () => {
    const byGit = machine.folder('by git/node_modules/@deepseek-ai/dsh-llm')
    const tarball = (await machine.shell('npm pack --silent @deepseek-ai/dsh-llm@0.1.1-rc.2')).trim()
    for (const dir of [file('dsh-llm'), byGit])
      await machine.shell(`tar -xzf ${tarball} --strip-components=1 -C "${dir}"`)
    const stem = join(REPO_ROOT, 'patches/@deepseek-ai+dsh-llm+0.1.0-rc.8')
    await machine.shell(`cd 'by git' && git apply "${stem}.patch" && git apply "${stem}+002+logit-bias.patch"`)

    expect(await succeed('patch', '--try')).toContain('put tool_choice on the wire')
    for (const path of ['lib/index.js', 'lib/types/index.d.ts', 'lib/types/types.d.ts']) {
      expect(readFileSync(file(`dsh-llm/${path}`), 'utf8')).toBe(readFileSync(join(byGit, path), 'utf8'))
    }
  })

  test('--try changes nothing if a hunk does not fit, and fails no postinstall', async () => {
    bench.setVersion('0.9.0')
    rewrite(file('dsh-llm-pi-ai/lib/index.js'), (text) => text.replaceAll('\t', '  '))
    await expectRefusal(['patch', '--try'], /do not fit these files:\n.*dsh-llm-pi-ai\/lib\/index\.js\n/)
    expect((await cli(['patch', '--try'], { npm_lifecycle_event: 'postinstall' })).exitCode).toBe(0)
  })

  test.each([
    ['dsh-llm-deepseek', 'JSON.stringify(body)', 'JSON.stringify({ ...body, tool_choice: undefined })'],
    [
      'dsh-llm-pi-ai',
      'signal: watchdog.signal,\n\t\t\t\t\theaders: requestHeaders(profile.headers)\n\t\t\t\t}',
      '$& && { apiKey }',
    ],
  ])('--try changes nothing if the hunks fit but %s drops the field', async (name, from, to) => {
    bench.setVersion('0.9.0')
    rewrite(file(`${name}/lib/index.js`), (text) => text.replace(from, to))
    await expectRefusal(['patch', '--try'], new RegExp(`${name}: its request has no tool_choice`))
  })

  test('patch files alone make a version verified', async () => {
    const { version } = JSON.parse(readFileSync(file('dsh/package.json'), 'utf8'))
    bench.setVersion('0.9.0')
    editCarriedPatches(() => {
      for (const name of readdirSync(carriedPatches).filter((name) => name.includes(version))) {
        cpSync(join(carriedPatches, name), join(carriedPatches, name.replace(version, '0.9.0')))
      }
    })
    await succeed('patch')
    expect(onlyCode(codeIn(modules))).toEqual(onlyCode(patched))
  })

  test('a dsh that has the field, even in our own words, keeps it and is told that the patches can go', async () => {
    for (const path of patchedFiles) cpSync(join(REPO_ROOT, 'node_modules', path), join(modules, path))
    bench.setVersion('0.9.0')
    const before = snapshot(modules)
    expect(await succeed('patch', '--try')).toContain('natively, so the patches can be deleted')
    await succeed('unpatch')
    expect(snapshot(modules)).toEqual(before)
  })
})
