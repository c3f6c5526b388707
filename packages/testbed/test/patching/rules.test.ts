/** What `patch` and `unpatch` do to the real packages of each release, in this process. */
import { chmodSync, cpSync, linkSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import published from '../../../cli/src/patching/published.json' with { type: 'json' }
import { CURRENT_RELEASE, OLD_RELEASE, PATCHED_RELEASES, SMOKE_RELEASE } from '../../src/dsh/hosts.ts'
import { REPO_ROOT } from '../../src/paths.ts'
import { runOrThrow } from '../../src/process.ts'
import { codeIn, hashOf, PACKAGES, rewrite, snapshot, stockModules } from '../install/support.ts'
import { appendComment, javaScriptIn, PATCH_SETS, smallInstall } from './support.ts'

async function expectRefusal({ modules }, change: () => Promise<string>, message: RegExp) {
  const before = snapshot(modules)
  const error = await change().then(expect.unreachable, ({ message }) => message)
  expect(error).toMatch(message)
  expect(error).toContain('Nothing was changed.')
  expect(snapshot(modules)).toEqual(before)
}

describe.each(PATCHED_RELEASES)('the files of dsh %s', (release) => {
  test('a dry run changes nothing, both commands repeat, and modes and hard links survive', async () => {
    const { modules, root, file, stock, patched, patch, unpatch } = await smallInstall(release)
    chmodSync(file('dsh-llm/lib/index.js'), 0o750)
    linkSync(file('dsh-llm/lib/index.js'), join(root, 'link'))
    expect(await patch({ dryRun: true })).toMatch(/dsh-llm +would be patched +lib\/index\.js/)
    expect(snapshot(modules)).toEqual(stock)

    await patch()
    expect(codeIn(modules)).toEqual(patched)
    expect(patched).not.toEqual(stock)
    expect(statSync(file('dsh-llm/lib/index.js')).mode & 0o777).toBe(0o750)
    expect(hashOf(readFileSync(join(root, 'link')))).toBe(stock['@deepseek-ai/dsh-llm/lib/index.js'])
    const afterPatch = snapshot(modules)
    expect(await patch()).toContain('Nothing to do.')
    expect(await unpatch({ dryRun: true })).toContain('would be restored')
    expect(snapshot(modules)).toEqual(afterPatch)

    await unpatch()
    expect(await unpatch()).toContain('Nothing to do.')
    expect(snapshot(modules)).toEqual(stock)
  })

  test.each(['0.9.0', ...PATCHED_RELEASES.filter((other) => other !== release)])(
    'get their own patches under the number %s',
    async (version) => {
      const { modules, patchedSource, setVersion, inspection, states, patch, unpatch } = await smallInstall(release)
      setVersion(version)
      const before = snapshot(modules)
      expect(await patch()).toContain(`are those of dsh ${release},`)
      expect(javaScriptIn(modules)).toEqual(javaScriptIn(patchedSource))
      expect([inspection().support, ...states()]).toEqual(['verified', ...PACKAGES.map(() => 'patched')])
      await unpatch()
      expect(snapshot(modules)).toEqual(before)
    },
  )

  test('take their folder from plain patch-package, twice over, then read as patched and are restored', async () => {
    const { project, modules, stock, patched, states, unpatch } = await smallInstall(release)
    cpSync(join(REPO_ROOT, 'patches', release), join(project, 'patches'), { recursive: true })
    writeFileSync(join(project, 'package.json'), '{}')
    for (let run = 0; run < 2; run++)
      await runOrThrow('patch-package', ['--error-on-fail', '--error-on-warn'], { cwd: project })
    expect(codeIn(modules)).toEqual(patched)
    expect(states()).toEqual(PACKAGES.map(() => 'patched'))
    await unpatch()
    expect(codeIn(modules)).toEqual(stock)
  })
})

describe('a release that differs', () => {
  test.each(PACKAGES)('in one line of %s is left untouched, though every hunk fits', async (name) => {
    const { modules, project, setVersion, patch } = await smallInstall(SMOKE_RELEASE, 'my project')
    setVersion('0.1.5-rc.9')
    rewrite(join(modules, name, 'lib/index.js'), appendComment)
    const before = snapshot(modules)
    const output = await patch({ dir: project })
    expect(output).toContain(`In dsh 0.1.5-rc.9, ${name} 0.1.5-rc.9 differs.\nNothing was changed. The shim covers`)
    expect(output).toContain(`patch '${project}' --try`)
    expect(snapshot(modules)).toEqual(before)
  })

  test('by a missing package is left untouched', async () => {
    const { file, patch } = await smallInstall()
    rmSync(file('dsh-llm-pi-ai'), { recursive: true })
    expect(await patch()).toContain('dsh-llm-pi-ai is missing.\nNothing was changed.')
    await expect(patch({ try: true })).rejects.toThrow(/this dsh lacks\n.*dsh-llm-pi-ai/)
    expect(readFileSync(file('dsh-llm/lib/index.js'), 'utf8')).not.toContain('toolChoice')
  })

  test('by mixing the verified files of two releases is not verified', async () => {
    const [install, other] = [await smallInstall(SMOKE_RELEASE), await smallInstall(CURRENT_RELEASE)]
    cpSync(other.file('dsh-llm'), install.file('dsh-llm'), { recursive: true })
    expect(await install.patch()).toContain(`dsh-llm ${CURRENT_RELEASE} differs.\nNothing was changed.`)
  })

  test('is refused by --try if a hunk does not fit', async () => {
    const install = await smallInstall()
    install.setVersion('0.9.0')
    rewrite(install.file('dsh-llm-pi-ai/lib/index.js'), (text) => text.replaceAll('\t', '  '))
    const misfit = /do not fit these files:\n.*dsh-llm-pi-ai\/lib\/index\.js\n/
    await expectRefusal(install, () => install.patch({ try: true }), misfit)
  })

  test('by having the field, even in our own words, keeps it and is told that the patches can go', async () => {
    const { modules, patchedSource, stock, patched, setVersion, patch, unpatch } = await smallInstall()
    for (const path of Object.keys(patched).filter((each) => patched[each] !== stock[each])) {
      writeFileSync(join(modules, path), appendComment(readFileSync(join(patchedSource, path), 'utf8')))
    }
    setVersion('0.9.0')
    const before = snapshot(modules)
    expect(await patch({ try: true })).toContain('natively, so the patches can be deleted')
    await unpatch()
    expect(snapshot(modules)).toEqual(before)
  })
})

describe('copies and originals', () => {
  test('a second copy of a package is patched too, and one that dsh never loads is not', async () => {
    const { modules, file, patch } = await smallInstall()
    const [loaded, unused] = [file('dsh-llm-pi-ai'), join(modules, 'yaml')].map((owner) =>
      join(owner, 'node_modules/@deepseek-ai/dsh-llm'),
    )
    for (const copy of [loaded, unused]) cpSync(file('dsh-llm'), copy, { recursive: true })
    await patch()
    expect(readFileSync(join(loaded, 'lib/index.js'), 'utf8')).toContain('toolChoice')
    expect(readFileSync(join(unused, 'lib/index.js'), 'utf8')).not.toContain('toolChoice')
  })

  test("a newer CLI replaces an older one's patches, even in a file that it no longer touches", async () => {
    const { modules, file, stock, patched, states, patch, unpatch } = await smallInstall()
    const older = structuredClone(PATCH_SETS.find(({ version }) => version === OLD_RELEASE))
    const edit = older.edits.find(({ packageName }) => packageName === '@deepseek-ai/dsh-llm')
    const { lines } = edit.diff.hunks[0]
    lines[lines.findIndex((line) => line.startsWith('+'))] += ' // older'
    const hunk = { oldStart: 1, oldLines: 1, newStart: 1, newLines: 2, lines: [' MIT License', '+older'] }
    older.edits.push({ ...edit, file: 'LICENSE', diff: { hunks: [hunk] } })
    // That CLI had a fingerprint for each file that it touched.
    published[`@deepseek-ai/dsh-llm@${OLD_RELEASE}`].LICENSE = stock['@deepseek-ai/dsh-llm/LICENSE'].slice(0, 16)
    await patch({}, [older])
    delete published[`@deepseek-ai/dsh-llm@${OLD_RELEASE}`].LICENSE
    expect(readFileSync(file('dsh-llm/LICENSE'), 'utf8')).toContain('older')

    expect(states()).toEqual(['patched', 'outdated', 'patched', 'patched'])
    await patch()
    expect(codeIn(modules)).toEqual(patched)
    await unpatch()
    expect(snapshot(modules)).toEqual(stock)
  })

  test.each([[['unpatch']], [['patch', 'unpatch']]])("the first release's originals open for %j", async (commands) => {
    const install = await smallInstall()
    const { modules, file, stock, patched } = install
    const original = readFileSync(file('dsh-llm/lib/index.js'))
    rewrite(file('dsh-llm/lib/index.js'), (text) => `${text}// an older patch\n`)
    const name = `lib%2Findex.js.${hashOf(readFileSync(file('dsh-llm/lib/index.js'))).slice(0, 16)}.orig`
    mkdirSync(file('dsh-llm/.dsh-tool-choice'))
    writeFileSync(file(`dsh-llm/.dsh-tool-choice/${name}`), original)

    for (const command of commands) {
      await install[command]()
      expect(codeIn(modules)).toEqual(command === 'patch' ? patched : stock)
    }
    expect(snapshot(modules)).toEqual(stock)
  })
})

describe('refusals', () => {
  const edited = /edited or deleted locally:\n.*dsh-llm-pi-ai\/lib\/index\.js\n[^]*The shim covers/

  test('an edit that no hunk touches, and a deleted file', async () => {
    const install = await smallInstall()
    rewrite(install.file('dsh-llm-pi-ai/lib/index.js'), appendComment)
    await expectRefusal(install, install.patch, edited)
    expect(install.states()).toEqual(['stock', 'stock', 'stock', 'edited'])
    rmSync(install.file('dsh-llm-pi-ai/lib/index.js'))
    await expectRefusal(install, install.patch, edited)
  })

  test.each([OLD_RELEASE, '0.9.0'])('an edit after patching, under the number %s', async (version) => {
    const install = await smallInstall()
    if (version !== OLD_RELEASE) install.setVersion(version)
    await install.patch()
    rewrite(install.file('dsh-llm-pi-ai/lib/index.js'), appendComment)
    await expectRefusal(install, install.unpatch, edited)
    await expectRefusal(install, install.patch, edited)
  })

  test.each(['dsh-llm-pi-ai/lib', 'dsh-llm-pi-ai/lib/index.js'])('read-only %s', async (path) => {
    const install = await smallInstall()
    chmodSync(install.file(path), 0o555)
    await expectRefusal(install, install.patch, /is read-only\. Make it writable/).finally(() =>
      chmodSync(install.file(path), 0o755),
    )
  })

  test("pnpm's global virtual store", async () => {
    const install = await smallInstall(OLD_RELEASE, 'v11/links/dsh')
    mkdirSync(join(install.root, 'v11/files'))
    await expectRefusal(install, install.patch, /is in pnpm's store, which other projects share/)
  })
})

describe.each([SMOKE_RELEASE, CURRENT_RELEASE])("dsh %s, with rc.8's declarations standing in for npm's", (release) => {
  async function withTypes() {
    const install = await smallInstall(release)
    const types = join(await stockModules(), '@deepseek-ai/dsh-llm/lib/types')
    cpSync(types, install.file('dsh-llm/lib/types'), { recursive: true, filter: (path) => !path.endsWith('.js') })
    return { ...install, types: (name: string) => install.file(`dsh-llm/lib/types/${name}.d.ts`) }
  }

  test('types that fit are patched, and those that do not stop nothing', async () => {
    const { modules, patchedSource, types, patch, unpatch } = await withTypes()
    rewrite(types('types'), (text) => text.replace('GenerateOptions {', 'GenerateOptions<T> {'))
    const before = snapshot(modules)
    expect(await patch()).toMatch(/types\.d\.ts do not fit and stay as they are/)
    expect(javaScriptIn(modules)).toEqual(javaScriptIn(patchedSource))
    expect(readFileSync(types('index'), 'utf8')).toContain('supportsToolChoice')
    expect(readFileSync(types('types'), 'utf8')).not.toContain('toolChoice')
    await unpatch()
    expect(snapshot(modules)).toEqual(before)
  })

  test('types that were edited after patching stop nothing', async () => {
    const { modules, source, types, patch, unpatch } = await withTypes()
    await patch()
    rewrite(types('index'), appendComment)
    expect(await patch()).toContain('Nothing to do.')
    await unpatch()
    expect(javaScriptIn(modules)).toEqual(javaScriptIn(source))
    expect(readFileSync(types('index'), 'utf8')).toContain('// mine')
  })
})
