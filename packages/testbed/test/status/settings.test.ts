import { cpSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { describe, expect, test } from 'vitest'
import { OPTIONS } from '../../../shim/src/options/config.ts'
import { formatStatus } from '../../../cli/src/status/format.ts'
import { CURRENT_RELEASE, hostFor, OLD_RELEASE, RELEASES } from '../../src/dsh/hosts.ts'
import { SHIM_DIR, SHIM_ENTRY } from '../../src/paths.ts'
import { GOOD, KINDRED, presetAfterUninstall, presetRow, REPORTED, REROUTE } from './mistakes.ts'
import { HEADLESS, HERE, HOME, homesFor, type Layout, PRESET, SETTINGS, WEB } from './support.ts'

const OFF = '- { id: tool-choice, disabled: true }\n'
const SHIM_ROW = '- { id: tool-choice, name: dsh-tool-choice }'
const inGroup = (disabled: boolean) =>
  `- insert: [{ id: g, name: 'cordis:group', group: true, disabled: ${disabled}, config: [] }]\n` +
  '- { id: g, insert: [{ id: shim, name: dsh-tool-choice }] }\n'

describe.each(RELEASES)('dsh %s', async (release) => {
  const newHome = await homesFor(release)
  const isOld = release === OLD_RELEASE
  const preset = (rows: string) => (isOld ? { [PRESET]: rows } : { [WEB]: presetRow(rows) })

  const mistakes = { ...REPORTED, ...KINDRED, 'a preset row left after an uninstall': presetAfterUninstall(release) }

  test.each(Object.entries(mistakes))('%s is a problem at its line', async (_name, mistake) => {
    using home = await newHome(mistake)
    expect(formatStatus(await home.expectProblem(mistake.says))).toMatch(/^NOT protected/)
  })

  const fixes = Object.values(mistakes)
  test('every fix is protected', async () => {
    for (const mistake of new Map(fixes.map((fix) => [JSON.stringify(fix.fixed), fix])).values()) {
      using home = await newHome(mistake)
      home.write(mistake.fixed)
      // The mistake in `cordis.yml` leaves the trace of a start.
      const codes = (await home.status()).codes.filter((code) => code !== 'restart-needed')
      expect(codes, JSON.stringify(mistake.fixed)).toEqual([])
    }
  })

  test.each<[string, Layout, string[]]>([
    ['installed but never mounted', { shim: 'home' }, ['shim-absent']],
    ['options that wait for the shim', { shim: 'none', files: { [HEADLESS]: GOOD } }, ['shim-absent']],
    [
      'a row that lacks its insert',
      { shim: 'home', files: { [HEADLESS]: '- name: dsh-tool-choice' } },
      ['shim-absent', 'setting-ignored'],
    ],
    ['a disabled bundle', { files: { [HEADLESS]: OFF } }, ['shim-disabled']],
    ['the home outranks the profile', { files: { [HEADLESS]: OFF, [HOME]: OFF.replace('true', 'false') } }, []],
    ['an expression', { files: { [HOME]: '- id: tool-choice\n  disabled: !!js process.exit(7)' } }, ['shim-unknown']],
    ['a group', { shim: 'home', files: { [HOME]: inGroup(false) } }, []],
    ['a disabled group', { shim: 'home', files: { [HOME]: inGroup(true) } }, ['shim-disabled']],
    ['a file URL', { shim: 'none', files: { [HOME]: `- insert: [{ name: '${pathToFileURL(SHIM_ENTRY)}' }]` } }, []],
    ['a path that is gone', { files: { [HOME]: '- insert: [{ name: ./dsh-tool-choice/index.js }]' } }, ['shim-broken']],
    [
      'a folder for a path',
      { files: { [HEADLESS]: '- insert: [{ name: ./node_modules/dsh-tool-choice }]' } },
      ['shim-broken'],
    ],
    [
      'the id for the package name',
      { shim: 'home', files: { [HOME]: '- insert: [{ name: tool-choice }]' } },
      ['shim-broken'],
    ],
    ['a repeated id', { files: { [HOME]: `- insert: [${SHIM_ROW.slice(2)}]` } }, isOld ? ['duplicate-row'] : []],
    ['a preset alone', { profile: 'web', shim: 'home', files: preset(SHIM_ROW) }, ['shim-preset-only']],
    [
      'a preset with options of its own',
      { profile: 'web', files: { ...preset(SHIM_ROW.replace('}', ', config: { quiet: true } }')), [HOME]: GOOD } },
      [],
    ],
    [
      "a mistake in a preset's row",
      { profile: 'web', files: preset(SHIM_ROW.replace('}', ', quiet: true }')) },
      ['setting-ignored'],
    ],
    [
      "a preset's folder",
      { profile: 'web', files: { [PRESET]: SHIM_ROW.replace('}', `, config: { ${REROUTE} } }`) } },
      isOld ? [] : ['setting-ignored'],
    ],
    ['malformed YAML', { files: { [HEADLESS]: '[]\n- id: tool-choice' } }, ['unreadable']],
    ['a patch for another name', { files: { [HOME]: OFF.replace('disabled', 'name: x, $&') } }, ['setting-ignored']],
    ['an empty file', { files: { [HEADLESS]: '' } }, ['unreadable']],
    ["another plugin's quiet", { files: { [SETTINGS]: 'logger: { quiet: true }\n' } }, []],
    [
      'an option from an expression',
      { files: { [HOME]: '- { id: tool-choice, config: { quiet: !!js process.exit(7) } }' } },
      [],
    ],
    [
      "a config that dsh's engine refuses",
      { profile: 'web', files: preset("- { name: '@deepseek-ai/dsh-compaction-basic', config: { threshold: 1 } }") },
      ['engine-refused'],
    ],
  ])('%s', async (_name, layout, codes) => {
    using home = await newHome(layout)
    expect(await home.status()).toMatchObject({ protected: codes.length === 0, codes })
  })

  test('a reroute may name another provider, and other options are matched against it', async () => {
    const config = (more = '') =>
      `- id: tool-choice\n  config:\n    reroute: { deepseek-official/stub: local/org/other }\n${more}`
    using home = await newHome({ adapter: 'deepseek', files: { [HEADLESS]: config() } })
    expect(await home.status()).toMatchObject({ protected: true, findings: [] })
    home.write({ [HEADLESS]: config('    strategy: { deepseek-official/stub: gate }') })
    expect((await home.status()).findings).toMatchObject([
      { message: expect.stringContaining('Write `local/org/other`') },
    ])
  })

  test('each option that the shim has is noticed in a file that dsh does not read', async () => {
    const names = Object.keys(OPTIONS)
    using home = await newHome({ files: { 'config.yml': names.map((name) => `${name}: 1\n`).join('') } })
    expect((await home.status()).findings[0].message).toContain(names.join('`, `'))
  })

  test.each(['quiet', 'ahead'])('the switch %s is taken under config, and nowhere else', async (name) => {
    const row = (lines: string) => ({ files: { [HEADLESS]: `- id: tool-choice\n${lines}${HERE}\n` } })
    using good = await newHome(row(`  config:\n    ${name}: off`))
    expect(await good.status()).toMatchObject({ protected: true, findings: [] })
    using wrong = await newHome(row(`  config:\n    ${name}: later`))
    await wrong.expectProblem(/true(?:, between-turns)? or false/)
    using stray = await newHome(row(`  ${name}: false`))
    await stray.expectProblem(/dsh does not pass/)
  })

  test('a number in quotes is named as the reason why no model is listed', async () => {
    const row = "- { id: llm-pi-ai, config: { providers: { openai: { models: [{ id: a, contextWindow: '8192' }] } } } }"
    using home = await newHome({ files: { [HOME]: row } })
    expect(formatStatus(await home.status())).toContain('Write 8192 without quotes.')
  })

  test('a second profile has its own verdict', async () => {
    using home = await newHome({})
    home.addProfile('web', 'none')
    expect((await home.status()).profiles).toMatchObject([{ protected: true }, { protected: false, shim: 'absent' }])
  })

  test('the older gate as a row is a warning that names its file', async () => {
    const files = preset('- { name: /opt/dsh-compaction-tools-gate/index.js }')
    using home = await newHome({ profile: 'web', files })
    const findings = [{ code: 'older-gate', file: home.path(Object.keys(files)[0]) }]
    expect(await home.status()).toMatchObject({ protected: true, findings })
  })

  test('a shim that is not built', async () => {
    using home = await newHome({})
    const shim = home.path('profiles/headless/node_modules/dsh-tool-choice')
    rmSync(shim)
    for (const name of ['package.json', 'cordis.patch.yml']) cpSync(join(SHIM_DIR, name), join(shim, name))
    expect((await home.status()).codes).toEqual(['shim-broken'])
  })

  test("a copy of dsh's package in the profile is a warning, and a problem at another version", async () => {
    using home = await newHome({})
    const manifest = JSON.stringify({ name: '@deepseek-ai/dsh-llm', version: '0.1.0-rc.8' })
    home.write({ 'profiles/headless/node_modules/@deepseek-ai/dsh-llm/package.json': manifest })
    expect(await home.status()).toMatchObject({ protected: isOld, codes: ['stale-copy'] })
  })

  test("a route in the home's file may belong to another profile", async () => {
    const strategy = '- { id: tool-choice, config: { strategy: { anthropic: gate } } }\n'
    using home = await newHome({})
    home.sandbox.writeHomeFile(HOME, strategy)
    expect((await home.status()).codes).toEqual(['setting-ignored'])
    home.addProfile('web', 'bundle')
    home.write({ [WEB]: '- { id: llm-pi-ai, config: { providers: { anthropic: { apiKeyEnv: KEY } } } }' })
    expect(await home.status('headless')).toMatchObject({ protected: true, findings: [] })
  })
})

describe('YAML as people save it', async () => {
  const newHome = await homesFor(CURRENT_RELEASE)
  const { projectDir } = await hostFor(CURRENT_RELEASE, 'unpacked')
  const boot = createRequire(join(projectDir, 'package.json'))('@deepseek-ai/dsh-app-boot')
  const typo = `# 设置\n- id: tool-choice\n  config:\n    quiet: true\n    quite: true${HERE}\n`

  test.each([
    ['CRLF and a byte-order mark', `\uFEFF${typo.replaceAll('\n', '\r\n')}`],
    ['CR alone', typo.replaceAll('\n', '\r')],
    ['document markers', `%YAML 1.1\n---\n${typo}...\n`],
    ['JSON with tabs', `[\n\t{"id": "tool-choice", "config": {\n\t\t"quite": true${HERE}\n\t}}\n]\n`],
    ['braces that close at the margin', `- id: tool-choice\n  config: {\n  quiet: true,\n  quite: true${HERE}\n}\n`],
    ['an anchor', `- id: jobs\n  note: &mine { quite: true }${HERE}\n- id: tool-choice\n  config: *mine\n`],
  ])('%s', async (_name, text) => {
    using home = await newHome({ files: { [HEADLESS]: text } })
    await home.expectProblem(/unknown option "quite"/)
  })

  test.each([
    ['a row after the empty list', `[]\n- id: tool-choice${HERE}\n`, /Delete the \[\]/],
    ['options at the margin', `- id: tool-choice\nconfig:${HERE}\n  quiet: true\n`, /Correct the YAML/],
    ['a Markdown fence', `\`\`\`yaml${HERE}\n- id: tool-choice\n\`\`\`\n`, /Markdown fence/],
    ['a no-break space', `- id:\u00a0tool-choice${HERE}\n  config:\n    quiet: true\n`, /no-break/],
    ['no dash', `id: tool-choice${HERE}\nconfig: {}\n`, /Start each row with `- `/],
    ['no space after the colon', `- id: jobs\n- id:tool-choice${HERE}\n`, /this is no row/],
  ])('%s stops dsh, and status names the line', async (_name, text, says) => {
    using home = await newHome({ files: { [HEADLESS]: text } })
    await home.expectProblem(says)
    expect(() => boot.loadOverlayPatches('dsh', home.path(HEADLESS))).toThrow(/cordis\.patch\.yml/)
  })

  test('control characters in a file do not reach the terminal', async () => {
    using home = await newHome({ files: { [HEADLESS]: '- { id: tool-choice, "key\\e[2J": 1 }' } })
    expect(formatStatus(await home.status())).toContain('key\\u001b[2J')
  })
})
