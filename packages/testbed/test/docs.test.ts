import { existsSync, globSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { dshEntry } from '../src/dsh/installs.ts'
import { Sandbox } from '../src/dsh/sandbox.ts'
import { examplesIn } from '../src/install/doc-examples.ts'
import { REPO_ROOT, SHIM_DIR } from '../src/paths.ts'
import { runOrThrow } from '../src/process.ts'
import { runTaskIn } from '../src/scenario.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'

const testbed = join(REPO_ROOT, 'packages/testbed')

test('the demo loses the task on stock dsh, and keeps it in each run with the shim', async () => {
  const output = await runOrThrow(process.execPath, [join(testbed, 'src/commands/demo.ts')])
  expect(output.match(/LOST|survived/g)).toEqual(['LOST', 'survived', 'survived', 'survived'])
})

test("the options page's example configures the bundle", async () => {
  const [example] = examplesIn('docs/options.md', 'All options', 'yaml')
  using provider = await startProvider(CASES.obedient)
  using sandbox = new Sandbox({ baseURL: provider.baseURL })
  await sandbox.dsh(dshEntry(REPO_ROOT), ['plugin', '--profile', 'headless', 'add', `link:${SHIM_DIR}`])
  sandbox.writeHomeFile('cordis.patch.yml', example.replace('qwen-thinking: qwen-instruct', 'stub: org/other'))
  const run = await runTaskIn(sandbox, dshEntry(REPO_ROOT), provider.exchanges)
  expect(run.outcome).toBe('kept')
  expect(run.summaryRequests[0].body.model).toBe('org/other')
  expect(run.stderr).not.toContain('Ignored')
})

test("the library page's judge example prints what it says", async () => {
  const [example] = examplesIn('docs/library.md', 'Judge a reply', 'ts')
  const output = await runOrThrow(process.execPath, ['--input-type=module', '-e', example], { cwd: testbed })
  expect(example).toContain(`// ${output}`)
})

/** The ids that GitHub gives a page's headings. */
function anchorsOf(file) {
  const prose = readFileSync(file, 'utf8').replace(/^(`{3,})[^]*?^\1$/gm, '')
  return Array.from(prose.matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  )
}

test('every link between pages leads to a file, and to a heading if it names one', () => {
  const pages = globSync(['*.md', '{docs,upstream-pr,packages/*}/*.md'], { cwd: REPO_ROOT })
  const links = pages.flatMap((page) => {
    const targets = readFileSync(join(REPO_ROOT, page), 'utf8').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)
    return Array.from(targets, ([, path, anchor]) => {
      return { page, file: join(REPO_ROOT, path ? join(dirname(page), decodeURIComponent(path)) : page), anchor }
    })
  })
  expect(links.filter(({ anchor }) => anchor).length).toBeGreaterThan(20)
  expect(
    links.filter(({ file, anchor }) => !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor))),
  ).toEqual([])
})
