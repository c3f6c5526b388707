import { appendFileSync, cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parse, parseDocument } from 'yaml'
import { hostFor, OLD_RELEASE } from '../src/dsh/hosts.ts'
import { Sandbox } from '../src/dsh/sandbox.ts'
import { startWeb } from '../src/dsh/web.ts'
import { installExamples } from '../src/install/doc-examples.ts'
import { CLI_ENTRY, SHIM_DIR } from '../src/paths.ts'
import { runOrThrow } from '../src/process.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { TASK_DONE, TASK_PROMPT, writeTaskFiles } from '../src/simulator/task.ts'
import { SCENARIO_RELEASES } from './releases.ts'

const PROFILE_PATCH = 'profiles/web/cordis.patch.yml'
const [presetRow, switchOff] = installExamples('Preset', 'yaml')

/** The manual's recipe for the current release: the standard preset's row, renamed, with the shim's row added. */
async function copyOfStandard(sandbox, host) {
  const { stdout } = await sandbox.dsh(host, ['--profile', 'web', '--dump-config'])
  const rows = parseDocument(stdout)
  const copy = rows.contents.items.find((row) => row.get('id') === 'preset-standard')
  copy.set('id', 'preset-mine')
  copy.setIn(['config', 'id'], 'mine')
  copy.addIn(['config', 'plugins'], parse(presetRow)[0])
  rows.contents = rows.createNode([{ insert: [copy] }])
  return String(rows)
}

/** As shipped, the current release's engine would not compact the sandbox's small window. */
function withSmallWindow(rows, { compaction }) {
  const config = `config: ${JSON.stringify(compaction)}`
  return rows
    .replace(/name: '@deepseek-ai\/dsh-compaction-basic'(?= })/, `$&, ${config}`)
    .replace(/^( +)name: ['"]@deepseek-ai\/dsh-compaction-basic['"]$/m, `$&\n$1${config}`)
}

test.each(SCENARIO_RELEASES)(
  "dsh %s: the manual's recipe and the example preset serve their own sessions",
  async (release) => {
    const host = await hostFor(release)
    using provider = await startProvider(CASES.ollama)
    using sandbox = new Sandbox({ baseURL: provider.baseURL, release })
    writeTaskFiles(sandbox.cwd)
    const dshFile = host.command.at(-1)
    await runOrThrow(process.execPath, [CLI_ENTRY, 'setup', '--profile', 'web', dshFile], { env: sandbox.env })
    const example = join(sandbox.home, 'tool-choice-shim/examples/preset')

    let presets = ''
    if (release === OLD_RELEASE)
      cpSync(example, join(sandbox.home, '.agent-presets/long-sessions'), { recursive: true })
    else presets = readFileSync(join(example, 'cordis.patch.yml'), 'utf8') + (await copyOfStandard(sandbox, host))
    sandbox.writeHomeFile(PROFILE_PATCH, withSmallWindow(presets, sandbox) + switchOff)
    await using web = await startWeb(sandbox, host)
    if (release === OLD_RELEASE) {
      await web.rpc('agentPreset.copy', { from: 'standard', agentPreset: 'mine' })
      appendFileSync(join(sandbox.home, '.agent-presets/mine/agent.cordis.yml'), presetRow)
    }

    const note = readFileSync(join(sandbox.cwd, 'note-1.txt'), 'utf8').trim().split('\n')
    const runOn = async (preset) => {
      const events = await web.prompt(await web.createSession(preset), TASK_PROMPT)
      const offersRecall = JSON.stringify(provider.exchanges.find(({ kind }) => kind === 'main').body).includes(
        'recall_history',
      )
      const first = provider.exchanges.splice(0).find(({ kind }) => kind === 'compaction')
      return {
        done: JSON.stringify(events.findLast(({ type }) => type === 'assistant/message')).includes(TASK_DONE),
        gated: !first.hasTools,
        recall: offersRecall,
        condensed: !note.every((line) => first.prompt.includes(line)),
      }
    }
    expect(await runOn('long-sessions')).toEqual({ done: true, gated: true, recall: true, condensed: true })
    expect(await runOn('mine')).toEqual({ done: true, gated: true, recall: true, condensed: false })
    expect(await runOn('standard')).toEqual({ done: false, gated: false, recall: false, condensed: false })

    // With the profile's own row on, every preset is protected, and a preset's options stay its own.
    sandbox.writeHomeFile(PROFILE_PATCH, withSmallWindow(presets, sandbox) || '[]')
    await web.restart()
    expect(await runOn('long-sessions')).toMatchObject({ done: true, condensed: true })
    expect(await runOn('standard')).toMatchObject({ done: true, condensed: false })
  },
)

test("the example's two forms are one preset", () => {
  const read = (name) => parse(readFileSync(join(SHIM_DIR, 'examples/preset', name), 'utf8'))
  expect(read('cordis.patch.yml')[0].insert[0].config).toMatchObject({
    ...read('preset.yml'),
    plugins: read('agent.cordis.yml'),
  })
})
