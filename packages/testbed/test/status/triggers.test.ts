import { describe, expect, test } from 'vitest'
import { formatStatus } from '../../../cli/src/status/format.ts'
import { CURRENT_RELEASE, OLD_RELEASE } from '../../src/dsh/hosts.ts'
import { presetRow } from './mistakes.ts'
import { examplesIn } from '../../src/install/doc-examples.ts'
import { HEADLESS, HERE, HOME, homesFor, type Layout, WEB } from './support.ts'

const newHome = await homesFor(CURRENT_RELEASE)
const ENGINE_ROW = "- { id: engine, name: '@deepseek-ai/dsh-compaction-basic' }"

describe('where compaction starts', () => {
  test('on the old release, at 80% of any window', async () => {
    using home = await (await homesFor(OLD_RELEASE))({ profile: 'web' })
    const report = await home.status()
    expect(formatStatus(report)).toMatch(/local\/stub +window 262,144 +at 209,715 \(80%\) +in web\n/)
    expect(report.findings).toEqual([])
  })

  test('on the current release, never in a small window: the shim steps in, and the row hands it back to dsh', async () => {
    using home = await newHome({ contextWindow: 32_768 })
    const report = await home.status()
    expect(formatStatus(report)).toMatch(/local\/stub +window 32,768 +never by dsh; the shim at 26,214 \(80%\)/)
    expect(report).toMatchObject({ protected: true, findings: [{ level: 'note', code: 'never-compacts' }] })

    home.addRows(report)
    const { profiles, findings } = await home.status()
    expect(profiles[0].models[0]).toMatchObject({ route: 'local/stub', dshStartsAt: 26_214, shimStartsAt: null })
    expect(findings).toEqual([])
  })
})

describe('what is printed', () => {
  const engine = (config: string) => ({ [HOME]: `- { id: compaction-basic, config: { ${config} } }\n` })

  test.each<[string, Layout, object, string]>([
    [
      'a large output cap',
      { contextWindow: 131_072, modelSettings: { maxTokens: 32_768 } },
      { dshStartsAt: 32_768, shimStartsAt: null },
      'compacts-early',
    ],
    [
      'a trigger below the tail that dsh keeps',
      { contextWindow: 75_000 },
      { dshStartsAt: null, shimStartsAt: 60_000 },
      'never-compacts',
    ],
    ['a tiny window', { contextWindow: 16_384 }, { dshStartsAt: null, shimStartsAt: 10_240 }, 'never-compacts'],
    ['auto: false', { files: engine('auto: false') }, { dshStartsAt: null, shimStartsAt: null }, 'never-compacts'],
    [
      'a low ratio',
      { files: engine('thresholdRatio: 0.25, maxOverflowRetries: 3') },
      { dshStartsAt: 65_536 },
      'compacts-early',
    ],
    [
      "a model's own policy",
      { files: engine('modelPolicies: [{ provider: local, model: stub, retainTokens: 250000 }]') },
      { dshStartsAt: null },
      'never-compacts',
    ],
  ])('%s, and a row that mends it', async (_name, layout, figures, code) => {
    using home = await newHome(layout)
    const report = await home.status()
    expect(report.profiles[0].models[0]).toMatchObject(figures)
    expect(report).toMatchObject({ protected: true, codes: [code] })
    home.addRows(report)
    expect((await home.status()).findings).toEqual([])
  })

  test("a cap that fills the window is named, as no row of the engine's mends it", async () => {
    using home = await newHome({
      adapter: 'deepseek',
      contextWindow: 131_072,
      providerSettings: { maxTokens: 256_000 },
    })
    const [{ message }] = (await home.status()).findings
    expect(message).toContain('leaves deepseek-official/stub no room: give that model `maxTokens: 32768`')
  })

  test("of pi-ai's catalog, only the model in use, with the catalog's window", async () => {
    const rows = [
      '- { id: llm-pi-ai, config: { providers: { openai: { apiKeyEnv: KEY } } } }',
      '- { id: agent-default-model, config: { provider: openai, model: gpt-4o } }',
    ]
    using home = await newHome({ files: { [HOME]: rows.join('\n') } })
    expect((await home.status()).profiles[0].models).toMatchObject([{ route: 'openai/gpt-4o', contextWindow: 128_000 }])
  })

  test("the options page's row starts dsh in time in a headless profile", async () => {
    const [row] = examplesIn('docs/options.md', 'Headroom in dsh', 'yaml')
    using home = await newHome({
      contextWindow: 131_072,
      modelSettings: { maxTokens: 32_768 },
      files: { [HEADLESS]: row },
    })
    const report = await home.status()
    expect(report).toMatchObject({ protected: true, findings: [] })
    expect(report.profiles[0].models[0].dshStartsAt).toBe(90_112)
  })

  test("a shipped preset that starts early is set in a copy, since the host's engine cannot hold it back", async () => {
    using home = await newHome({ profile: 'web', contextWindow: 131_072 })
    expect((await home.status()).findings).toMatchObject([
      { code: 'compacts-early', message: expect.stringContaining('copy the row `preset-standard`') },
    ])
  })

  test("a preset of the user's own is set in place", async () => {
    using home = await newHome({ profile: 'web', contextWindow: 32_768, files: { [WEB]: presetRow(ENGINE_ROW) } })
    expect((await home.status()).findings).toMatchObject([
      { add: { yaml: expect.stringMatching(/^- id: compaction-basic\n {2}disabled: false/) } },
      { file: home.path(WEB), line: 7, add: { yaml: expect.stringMatching(/^config:\n {2}modelPolicies:/) } },
    ])
  })

  test.each<[string, Layout, RegExp]>([
    [
      'a wrong id',
      { files: { [HEADLESS]: `- id: compaction${HERE}\n  config: { headroomTokens: 9 }` } },
      /`id: compaction-basic`/,
    ],
    [
      'no config key',
      { files: { [HEADLESS]: `- id: compaction-basic\n  headroomTokens: 9${HERE}` } },
      /under `config:`/,
    ],
    [
      'presets',
      { profile: 'web', files: { [WEB]: `- id: compaction-basic\n  config: { headroomTokens: 9 }${HERE}` } },
      /`disabled: false`/,
    ],
  ])("dsh's own trigger is not set by a row with %s", async (_name, layout, says) => {
    using home = await newHome(layout)
    await home.expectProblem(says)
  })
})
