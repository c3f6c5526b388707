import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, describe, expect, test } from 'vitest'
import { Machine } from '../../src/install/machine.ts'
import { REPO_ROOT } from '../../src/paths.ts'
import { runOrThrow } from '../../src/process.ts'
import { PACKAGES, stockModules } from './support.ts'

const machine = await Machine.withTarballs()
afterAll(() => machine[Symbol.dispose]())
const tarball = (name: string) => join(machine.tarballs, `${name}.tgz`)
const listing = async (name: string) =>
  (await runOrThrow('tar', ['-tzf', tarball(name)])).replaceAll('package/', '').trim().split('\n')

describe.each([
  ['dsh-tool-choice', /^(?:dist\/index\.(?:js|d\.ts)|cordis\.patch\.yml|examples\/.+)$/],
  ['dsh-tool-choice-cli', /^dist\/(?:[\w-]+\.js|patches\/.+\.(?:patch|diff)|shim\/.+|THIRD_PARTY_NOTICES\.md)$/],
])('the tarball of %s', (name, needed) => {
  test('holds a README, a licence and only what is needed', async () => {
    const rest = (await listing(name)).filter((file) => !needed.test(file))
    expect(rest.sort()).toEqual(['LICENSE', 'README.md', 'package.json'])
  })
})

test("the CLI carries every patch file as it is, with dsh's licence", async () => {
  await machine.shell('tar -xzf "$TARBALLS/dsh-tool-choice-cli.tgz"')
  const dist = join(machine.root, 'package/dist')
  const contents = (dir: string) =>
    globSync('*/*', { cwd: dir })
      .sort()
      .map((name) => [name, readFileSync(join(dir, name), 'utf8')])
  expect(contents(join(dist, 'patches')).length).toBeGreaterThan(12)
  expect(contents(join(dist, 'patches'))).toEqual(contents(join(REPO_ROOT, 'patches')))
  const licence = readFileSync(join(await stockModules(), PACKAGES[0], 'LICENSE'), 'utf8')
  expect(readFileSync(join(dist, 'THIRD_PARTY_NOTICES.md'), 'utf8')).toContain(licence)
})
