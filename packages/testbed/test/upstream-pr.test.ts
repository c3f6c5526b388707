/** Runs the new modules of the proposal in `upstream-pr/` beside each release's patched code, and expects one behaviour. */
import { globSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parsePatch } from 'diff'
import * as fc from 'fast-check'
import { describe, expect, onTestFinished, test } from 'vitest'
import { patchFiles } from '../../../scripts/patched-packages.ts'
import { OLD_RELEASE, PATCHED_RELEASES, projectDirFor } from '../src/dsh/hosts.ts'
import { REPO_ROOT } from '../src/paths.ts'

const seriesFiles = globSync('upstream-pr/*.patch', { cwd: REPO_ROOT })
const diffsIn = (path: string) => parsePatch(readFileSync(join(REPO_ROOT, path), 'utf8'))
const series = seriesFiles.flatMap(diffsIn)

test('the series only adds lines, so it quotes none of upstream', () => {
  const hunks = series.flatMap((diff) => diff.hunks)
  expect(hunks.length).toBeGreaterThan(seriesFiles.length)
  expect(hunks.filter(({ oldLines }) => oldLines > 0)).toEqual([])
})

test("each main patch names the part of the series that changes its package's source", () => {
  for (const { header, packageName } of PATCHED_RELEASES.flatMap(patchFiles).filter(({ isAddOn }) => !isAddOn)) {
    const changed = diffsIn(/^Counterpart: (.*)/m.exec(header)[1]).map(({ newFileName }) => newFileName)
    expect(changed).toContainEqual(expect.stringContaining(`/${packageName.replace('@deepseek-ai/dsh-', '')}/src/`))
  }
})

/** A patched package with `names` exported, and the series' new `files` for it, both loaded beside its dependencies. */
async function load(release, name: string, names: string[], files: string[]) {
  const packageDir = realpathSync(
    join(await projectDirFor(release, 'patched'), `node_modules/@deepseek-ai/dsh-${name}`),
  )
  const dir = mkdtempSync(join(tmpdir(), 'dsh-series-'))
  onTestFinished(() => rmSync(dir, { recursive: true }))
  symlinkSync(join(packageDir, '../..'), join(dir, 'node_modules'))
  const require = createRequire(join(dir, 'index.js'))
  const evaluate = (file: string, source: string) => {
    writeFileSync(join(dir, file), source)
    return require(`./${file}`)
  }
  const proposed = files.map((file) => {
    const [{ lines }] = series.find(({ newFileName }) => newFileName?.endsWith(`/${name}/src/${file}.ts`)).hunks
    return evaluate(`${file}.mts`, lines.map((line) => line.slice(1)).join('\n'))
  })
  const patched = evaluate('patched.mjs', `${readFileSync(join(packageDir, 'lib/index.js'))}\nexport { ${names} }`)
  return { patched, proposed: Object.assign({}, ...proposed) }
}

const FRAGMENTS = [
  '## A\n## B\n## C\n',
  '**A**\n',
  '- ',
  '\n',
  '`',
  'Done.',
  'words',
  '。',
  '### 2. c\n',
  ' ',
  '<tool_call>',
  '[TOOL_REQUEST]',
  '<function=',
  '<x:invoke ',
  '<｜DSML｜',
  '<|python_tag|>',
  '<tool_use>',
  ' to=functions.read',
  '{"name": "a", "arguments": {}}',
  '{"name": "a", "parameters": {}}',
]
const replies = fc.record({
  text: fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 4 }).map((parts) => parts.join('')),
  others: fc.subarray([{ type: 'tool-call' }, { type: 'reasoning' }]),
  request: fc.record({ hasTools: fc.boolean(), forbidsCalls: fc.boolean() }),
})
const PROTOCOLS = [
  'openai-completions',
  'openai-responses',
  'azure-openai-responses',
  'openai-codex-responses',
  'pi-messages',
  'anthropic-messages',
  'google-generative-ai',
  'google-vertex',
  'mistral-conversations',
  'bedrock-converse-stream',
  'a-later-protocol',
]

describe.each(PATCHED_RELEASES)('the series and the patches for %s agree on', (release) => {
  test('what is wrong with a reply', async () => {
    const { patched, proposed } = await load(release, 'compaction-basic', ['replyDefect'], ['reply'])
    const defects = new Set()
    const agree = ({ text, others, request }) => {
      const [defect, expected] = [patched, proposed].map(({ replyDefect }) =>
        replyDefect([{ type: 'text', text }, ...others], '## A\n## C', request),
      )
      defects.add(defect?.code)
      expect([defect?.code, defect?.message]).toEqual([expected?.code, expected?.message])
    }
    await fc.assert(fc.property(replies, agree), { seed: 1, numRuns: 2000 })
    expect(defects.size).toBe(4)
  })

  test.each([
    ['openai-responses', 'openai', 'https://api.openai.com/v1', true],
    ['openai-completions', 'local', 'http://localhost:8080/v1', true],
    ['openai-completions', 'lab', 'http://192.168.1.5:8000/v1', true],
    ['openai-completions', 'deepseek', 'http://127.0.0.1:4000', false],
    ['openai-completions', 'gateway', 'https://10.example/v1', false],
    ['anthropic-messages', 'local', 'http://localhost:8080', false],
  ])('whether %s on %s at %s keeps the cache', async (api, provider, baseUrl, keeps) => {
    const both = await load(release, 'llm-pi-ai', ['keepsCacheUnderNone'], ['tool-choice'])
    expect(Object.values(both).map((each) => each.keepsCacheUnderNone({ api, provider, baseUrl }))).toEqual([
      keeps,
      keeps,
    ])
  })

  test('the protocols that carry none', async () => {
    const { patched, proposed } = await load(release, 'llm-pi-ai', ['toolChoiceOptions'], ['tool-choice'])
    const request = { tools: [{}], toolChoice: 'none' }
    // Only the old release shares the series' pi-ai, and with it the way in which the payload gets the field.
    const outcome = (options: () => object) => {
      try {
        const { onPayload } = options()
        return release === OLD_RELEASE ? onPayload({ config: { a: 1 }, options: { b: 2 } }) : 'carried'
      } catch (error) {
        return error.code
      }
    }
    const outcomes = PROTOCOLS.map((api) => outcome(() => proposed.toolChoiceOptions(api, request)))
    expect(PROTOCOLS.map((api) => outcome(() => patched.toolChoiceOptions({ api }, request)))).toEqual(outcomes)
    expect(outcomes.filter((each) => !each || each === 'UNSUPPORTED_OPTION')).toHaveLength(2)
  })
})
