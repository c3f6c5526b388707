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
  '<think>',
  '</think>',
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
const CODES = 'AUTH QUOTA HTTP_402 RATE_LIMIT CREDENTIAL ACCOUNT_X INVALID_CONFIG IMAGE_OFFLOAD CONTEXT_WINDOW SERVER'
const replies = fc.record({
  text: fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 4 }).map((parts) => parts.join('')),
  others: fc.subarray([{ type: 'tool-call' }, { type: 'reasoning' }]),
  kind: fc.constantFrom('stop', 'stop', 'stop', 'max-tokens', 'aborted', 'error'),
  failure: fc.record({ code: fc.constantFrom(...CODES.split(' ')), message: fc.constantFrom('no', 'no tool_choice') }),
  hasTools: fc.boolean(),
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
  test('what is wrong with a reply, whether none may have caused it, and which request goes first', async () => {
    const names = ['replyDefect', 'mayBeCausedByNone', 'startsWithNone', 'missedCache']
    const { patched, proposed } = await load(release, 'compaction-basic', names, ['reply', 'first-choice'])
    const defects = new Set()
    const agree = ({ text, others, kind, failure, hasTools }) => {
      const blocks = [{ type: 'text', text }, ...others]
      const assembler = { finish: { kind, failure }, blocks: () => blocks }
      const defect = kind === 'stop' ? proposed.replyDefect(blocks, hasTools) : undefined
      defects.add(defect?.code)
      expect(patched.replyDefect(assembler, hasTools)?.code).toBe(defect?.code)
      expect(patched.mayBeCausedByNone(assembler, defect)).toBe(proposed.mayBeCausedByNone(assembler, defect))
    }
    await fc.assert(fc.property(replies, agree), { seed: 1, numRuns: 2000 })
    expect(defects.size).toBe(4)

    for (const cacheReadTokens of [0, 900]) {
      const event = { type: 'assistant/message', data: { usage: { cacheReadTokens } } }
      const session = { events: [event], surface: { nodes: [0] }, eventAt: () => event }
      for (const route of ['local/qwen', 'DeepSeek/v4', 'anthropic/x', 'gateway/claude']) {
        expect(patched.startsWithNone(route, session)).toBe(proposed.startsWithNone({}, route, session))
      }
      for (const usage of [{ inputTokens: 9 }, { inputTokens: 1, cacheReadTokens: 8 }]) {
        expect(patched.missedCache(usage, session)).toBe(proposed.missedCache(usage, session))
      }
    }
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
