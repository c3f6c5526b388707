/** Settings that dsh passes over in silence, each with the line that status names and the files once it is obeyed. */
import { OLD_RELEASE, type Release } from '../../src/dsh/hosts.ts'
import { SHIM_ENTRY } from '../../src/paths.ts'
import { HEADLESS, HERE, HOME, type Layout, PRESET, SETTINGS, WEB } from './support.ts'

export interface Mistake extends Layout {
  says: RegExp
  fixed: Record<string, string>
}

/** An option whose effect shows on the wire. */
export const REROUTE = 'reroute: { local/stub: org/other }'
export const GOOD = `- id: tool-choice\n  config:\n    ${REROUTE}\n`
const HOME_ROW = '- insert:\n    - id: tool-choice-home\n      name: dsh-tool-choice\n'

/** One wrong file of the profile, which the fix turns into `GOOD`. */
const wrong = (text: string, says: RegExp): Mistake => ({
  files: { [HEADLESS]: text },
  says,
  fixed: { [HEADLESS]: GOOD },
})
const wrongRoute = (entry: string, says: RegExp): Mistake =>
  wrong(`- id: tool-choice\n  config:\n    ${entry.replace(': ', ':\n      ')}${HERE}\n`, says)

export const REPORTED: Record<string, Mistake> = {
  'the package name for the id': wrong(`- id: dsh-tool-choice\n  config:\n    ${REROUTE}${HERE}\n`, /`reroute`/),
  'name in place of id': wrong(`- name: dsh-tool-choice\n  config:\n    ${REROUTE}${HERE}\n`, /`reroute`/),
  'options with no config key': wrong(`- id: tool-choice\n  ${REROUTE}${HERE}\n`, /indented under a line `config:`/),
  'options that are not indented': wrong(
    `- id: tool-choice\n  config:\n  ${REROUTE}${HERE}\n`,
    /indented under a line `config:`/,
  ),
  'a route key that names only a model': wrongRoute('strategy: stub: gate', /no provider stub.*`local`/),
  'a route key with an unknown provider': wrongRoute('reroute: ollama/stub: org/other', /no provider ollama.*`local`/),
  'options in settings.yaml': {
    files: { [SETTINGS]: `tool-choice:\n  ${REROUTE}${HERE}\n` },
    says: /`reroute`/,
    fixed: { [SETTINGS]: '', [HEADLESS]: GOOD },
  },
  "the bundle's id with the home-level row": {
    shim: 'home',
    files: { [HOME]: HOME_ROW + GOOD.trimEnd() + HERE },
    says: /`reroute`/,
    fixed: { [HOME]: HOME_ROW + GOOD.replace('tool-choice', 'tool-choice-home') },
  },
  "the older gate's config row": wrong(`- id: compaction-tools-gate\n  config:\n    ${REROUTE}${HERE}\n`, /`reroute`/),
}

/** The host has the shim by path, and the package that the preset names is gone. */
export function presetAfterUninstall(release: Release): Mistake {
  const byPath = `- insert: [{ id: shim, name: '${SHIM_ENTRY}' }]\n`
  const row = `- id: tool-choice\n  name: dsh-tool-choice${HERE}\n`
  const common = {
    profile: 'web',
    shim: 'none',
    says: /The preset mine names dsh-tool-choice.*delete the row/,
  } as const
  if (release === OLD_RELEASE) return { ...common, files: { [WEB]: byPath, [PRESET]: row }, fixed: { [PRESET]: '[]' } }
  return { ...common, files: { [WEB]: byPath + presetRow(row) }, fixed: { [WEB]: byPath + presetRow('[]') } }
}

/** A preset of dsh 0.2.1. */
export function presetRow(plugins: string): string {
  const head = "- insert:\n    - id: preset-mine\n      name: '@deepseek-ai/dsh-agent-preset'\n      config:\n"
  return `${head}        id: mine\n        plugins:\n${plugins.trimEnd().replaceAll(/^/gm, ' '.repeat(10))}\n`
}

/** More of the same kinds. */
export const KINDRED: Record<string, Mistake> = {
  'an id that has nothing of the name': wrong(`- id: guard\n  config: { ${REROUTE} }${HERE}\n`, /`reroute`/),
  'an id in another case': wrong(`- id: Tool_Choice\n  config: { ${REROUTE} }${HERE}\n`, /`reroute`/),
  'the right id with a wrong name': wrong(
    `- id: tool-choice\n  name: tool-choice\n  config: { ${REROUTE} }${HERE}\n`,
    /`reroute`/,
  ),
  'options in place of config': wrong(
    `- id: tool-choice\n  options:${HERE}\n    ${REROUTE}\n`,
    /pass `options`.*under a line `config:`/,
  ),
  'config as a list item of its own': wrong(`- id: tool-choice\n- config:\n    ${REROUTE}${HERE}\n`, /`reroute`/),
  'options as a list': wrong(`- id: tool-choice\n  config:${HERE}\n    - ${REROUTE}\n`, /Set it to a map/),
  'a map for the whole row': wrong(`- tool-choice:\n    ${REROUTE}${HERE}\n`, /`reroute`/),
  'config twice over': wrong(
    `- id: tool-choice\n  config:\n    config:${HERE}\n      ${REROUTE}\n`,
    /unknown option "config"/,
  ),
  'a misspelt option': wrong(
    `- id: tool-choice\n  config:\n    rerout: { local/stub: org/other }${HERE}\n`,
    /unknown option "rerout".*reroute/,
  ),
  'a reroute key that names only a model': wrongRoute('reroute: stub: org/other', /is no route/),
  'a model that the provider lacks': wrongRoute(
    'reroute: local/stubb: org/other',
    /local has no model stubb.*`local\/stub`/,
  ),
  'a reroute to a model that the provider lacks': wrongRoute(
    'reroute: local/stub: other',
    /no model other.*`local\/org\/other`/,
  ),
  'a reroute to a model that another provider lacks': wrongRoute(
    'reroute: deepseek-official/stub: local/stubb',
    /local has no model stubb.*`local\/stub`/,
  ),
  'a provider in another case': wrongRoute('strategy: Local: gate', /no provider Local.*`local`/),
  'a route that is rerouted away': wrong(
    `${GOOD}    strategy:\n      local/stub: gate${HERE}\n`,
    /Write `local\/org\/other`/,
  ),
  'a ban that this dsh cannot send': wrongRoute('banToken: local: <tool_call>', /only by the patched pi-ai adapter/),
  'a ban on the DeepSeek route': wrongRoute('banToken: deepseek-official: x', /only on a pi-ai provider/),
  'enabled in place of disabled': wrong(`${GOOD}  enabled: false${HERE}\n`, /`disabled: true`/),
  "options on another plugin's row": wrong(
    `- id: agent-loop\n  toolResultMaxChars: 2000${HERE}\n`,
    /`toolResultMaxChars`/,
  ),
  "the older gate's row, after its options were copied": wrong(
    `${GOOD}- id: llm-compaction-shim${HERE}\n  config: { ${REROUTE} }\n`,
    /Delete/,
  ),
  'a second config in the same file': wrong(
    `${GOOD.trimEnd()}${HERE}\n- id: tool-choice\n  config: { quiet: true }\n`,
    /`reroute`.*:4\./,
  ),
  "a config that the home's replaces": {
    files: { [HEADLESS]: GOOD.trimEnd() + HERE, [HOME]: '- { id: tool-choice, config: { quiet: true } }\n' },
    says: /`reroute`/,
    fixed: { [HEADLESS]: '[]', [HOME]: `${GOOD}    quiet: true\n` },
  },
  'options on a mount that another outranks': {
    files: { [HEADLESS]: GOOD.trimEnd() + HERE, [HOME]: `${HOME_ROW}      config: { quiet: true }\n` },
    says: /`reroute`/,
    fixed: { [HEADLESS]: '[]', [HOME]: `${HOME_ROW}      config: { quiet: true, ${REROUTE} }\n` },
  },
  "a profile's patch to the home-level row": {
    shim: 'home',
    files: { [HEADLESS]: GOOD.replace('\n', '-home\n').trimEnd() + HERE, [HOME]: HOME_ROW },
    says: /`reroute`/,
    fixed: { [HEADLESS]: '[]', [HOME]: `${HOME_ROW}      config: { ${REROUTE} }\n` },
  },
  'config beside insert': {
    shim: 'home',
    files: { [HOME]: `${HOME_ROW}  config:\n    ${REROUTE}${HERE}\n` },
    says: /`reroute`/,
    fixed: { [HOME]: `${HOME_ROW}      config: { ${REROUTE} }\n` },
  },
  'an insert into a row that is no group': wrong(
    `- id: llm\n  insert:\n    - { id: mine, name: dsh-tool-choice, config: { ${REROUTE} } }${HERE}\n`,
    /`reroute`/,
  ),
  'a file named .yaml': {
    files: { 'cordis.patch.yaml': GOOD.trimEnd() + HERE },
    says: /`reroute`/,
    fixed: { 'cordis.patch.yaml': '', [HEADLESS]: GOOD },
  },
  "the profile's cordis.yml": {
    files: { 'profiles/headless/cordis.yml': GOOD.trimEnd() + HERE },
    says: /`reroute`/,
    fixed: { [HEADLESS]: GOOD },
  },
  'an option at the top of settings.yaml': {
    files: { [SETTINGS]: `${REROUTE}${HERE}\n` },
    says: /`reroute`/,
    fixed: { [SETTINGS]: '', [HEADLESS]: GOOD },
  },
}
