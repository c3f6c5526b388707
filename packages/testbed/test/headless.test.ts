import { join } from 'node:path'
import { splitCheckpoint } from 'dsh-tool-choice'
import { describe, expect, test } from 'vitest'
import { CURRENT_RELEASE, hostFor } from '../src/dsh/hosts.ts'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { REPO_ROOT } from '../src/paths.ts'
import { runTask, runTaskIn, SETUPS } from '../src/scenario.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { summarize, TASK_PROMPT } from '../src/simulator/task.ts'
import { SCENARIO_RELEASES } from './releases.ts'

const withShim = (install, config) => ({ install, plugins: [shimRow(config)] })
const mainRequests = (run) => run.exchanges.filter(({ kind }) => kind === 'main').map(({ body }) => body)
/** Sandbox paths and call ids differ from run to run. */
const comparable = (value) => JSON.stringify(value).replace(/dsh-sandbox-\w+|call_\w+/g, '')

test.each(['pi-ai', 'deepseek'])(
  'without the record and recall, only the summary request differs from stock: %s',
  async (adapter) => {
    const stock = await runTask(SETUPS.stock, { ...CASES.obedient, adapter })
    const hidden = { ...CASES.openai, adapter, hidesCache: true }
    const bare = { record: false, recall: false }
    const cached = await runTask(withShim('patched', bare), hidden)
    const gated = await runTask(withShim('half-patched', bare), hidden)

    for (const run of [cached, gated]) expect(comparable(mainRequests(run))).toBe(comparable(mainRequests(stock)))
    const [{ body: asStock }] = stock.summaryRequests
    const { tool_choice: toolChoice, ...rest } = cached.summaryRequests[0].body
    expect(toolChoice).toBe('none')
    expect(comparable(rest)).toBe(comparable(asStock))
    expect(gated.summaryRequests[0].hasTools).toBe(false)
    expect(gated.summaryRequests[0].body.messages.at(-1)).toEqual(asStock.messages.at(-1))
  },
)

describe.each(SCENARIO_RELEASES)('dsh %s', (release) => {
  test('the last resort grows only by its steps, and keeps the last good summary', async () => {
    const answerCompaction = (request) =>
      CASES[request.earlierSummarySteps.length === 0 ? 'obedient' : 'hopeless'].answerCompaction(request)
    const run = await runTask(SETUPS['shim alone'], { release, answerCompaction, steps: 60 })
    const [good, ...modelFree] = run.compactions.flatMap(({ summary }) => summary ?? [])
    expect(run.outcome).toBe('model-free')
    expect(modelFree.length).toBeGreaterThan(5)
    for (const checkpoint of modelFree) expect(checkpoint.split(splitCheckpoint(good).summary)).toHaveLength(2)
    const withoutSteps = modelFree.map((checkpoint) => checkpoint.replace(/(?: · )?note-\d+\.txt/g, ''))
    expect(withoutSteps.at(-1).length).toBeLessThan(withoutSteps[4].length + 20)
    // One reply for the good summary, four for the first failure, and two for each try after that.
    const tries = run.compactions.filter(({ error = '' }) => !error.includes('[paused]'))
    const replies = run.summaryRequests.filter(({ answer }) => !answer.error)
    expect(replies.length).toBeLessThanOrEqual(1 + 4 + 2 * (tries.length - 2))
  })

  test('with the last resort off, the turn that dies says why and keeps its code', async () => {
    const run = await runTask(withShim('stock', { lastResort: false, quiet: true }), { ...CASES.hopeless, release })
    expect(run.outcome).toBe('dies')
    expect(run.stderr.trim().split('\n').at(-1)).toMatch(
      /^dsh: CONTEXT_WINDOW_EXCEEDED: .*compaction failed.*To fix it/,
    )
  })

  test('the record is trimmed to what dsh accepts', async () => {
    // As long as the first span less a little, so that summary and whole record together would be rejected.
    const task = { release, steps: 8, adapter: 'deepseek' }
    const padded = (length) => (request) => ({ text: summarize(request.prompt).padEnd(length, '\n') })
    const rejected = await runTask(SETUPS.stock, { ...task, answerCompaction: padded(30_000) })
    const [, framed, shadowed] = /\((\d+) estimated framed tokens >= (\d+)\)/.exec(rejected.compactions[0].error)
    const longest = 30_000 - 4 * (framed - shadowed + 1)

    const run = await runTask(SETUPS['shim alone'], { ...task, answerCompaction: padded(longest - 200) })
    expect(run.compactions[0]).toMatchObject({
      error: undefined,
      summary: expect.stringContaining(TASK_PROMPT.slice(-20)),
    })
    expect(run.compactions[0].summary.length).toBeLessThanOrEqual(longest)
  })
})

test('with `auto: false` the shim starts no compaction', async () => {
  using provider = await startProvider({ ...CASES.obedient, obeysTinyCaps: true })
  using sandbox = new Sandbox({ release: CURRENT_RELEASE, baseURL: provider.baseURL, asShipped: true })
  sandbox.setPatch([{ insert: [shimRow()] }, { id: 'compaction-basic', config: { auto: false } }])
  const run = await runTaskIn(sandbox, await hostFor(CURRENT_RELEASE), provider.exchanges)
  expect([run.outcome, run.compactions]).toEqual(['dies', []])
  expect(run.stderr).not.toContain('dsh-tool-choice')

  const { stdout } = await sandbox.dsh(await hostFor(CURRENT_RELEASE), [
    '--profile',
    'headless',
    '--dump-config-schema',
  ])
  expect(stdout).toContain('Build a checkpoint without a model')
})

test('mounted twice it acts once, with the options of the row that has some', async () => {
  const config = { reroute: { 'local/stub': 'org/other' }, toolResultMaxChars: '300', quiet: true }
  const run = await runTask(
    { install: 'stock', plugins: [shimRow(config), { ...shimRow(), id: 'again' }] },
    CASES.openai,
  )
  expect(run.outcome).toBe('kept')
  expect(run.summaryRequests.map(({ body }) => body.model)).toEqual(run.compactions.map(() => 'org/other'))
  expect(run.compactions[0].model).toBe('org/other')
  expect(run.summaryRequests[0].body.messages.at(-2).content.length).toBeLessThan(2500)
  expect(mainRequests(run).every(({ model }) => model === 'stub')).toBe(true)
  expect(run.stderr).toBe('')
})

test('a cap on tool results leaves the cached prefix alone, and the line gives what dsh logged', async () => {
  const run = await runTask(withShim('stock', { toolResultMaxChars: 100 }), CASES.obedient)
  const [{ body, callable }] = run.summaryRequests
  expect(callable).toBe(true)
  expect(mainRequests(run).map(({ messages }) => messages)).toContainEqual(body.messages.slice(0, -1))
  const { cacheReadTokens, inputTokens } = run.compactions[0].usage
  expect(run.stderr).toContain(`${cacheReadTokens} cached and ${inputTokens} uncached tokens`)
})

test('a stream that hangs after a call or markup is dropped, and the retry keeps the prefix', async () => {
  const answers = [
    { call: { name: 'read', arguments: {} }, hang: true },
    { text: 'One moment.\n[TOOL_CALLS]', hang: true },
  ]
  const answerCompaction = (request) => answers.shift() ?? CASES.obedient.answerCompaction(request)
  const run = await runTask(SETUPS.both, { answerCompaction })
  const [first, corrected, gated] = run.summaryRequests
  expect(run.outcome).toBe('kept')
  expect(corrected.body.messages.slice(0, -1)).toEqual(first.body.messages.slice(0, -1))
  expect(corrected.body.tools).toEqual(first.body.tools)
  expect(gated.hasTools).toBe(false)
})

test('`pnpm dsh` runs the patched dsh with the shim, and banToken reaches summary requests only', async () => {
  using provider = await startProvider({
    answerCompaction: (request) => CASES[request.body.logit_bias ? 'obedient' : 'hopeless'].answerCompaction(request),
  })
  using sandbox = new Sandbox({ baseURL: provider.baseURL })
  sandbox.env.INIT_CWD = sandbox.cwd
  const command = join(REPO_ROOT, 'packages/testbed/src/commands/dsh.ts')
  const bare = await runTaskIn(sandbox, command, provider.exchanges)
  expect(bare.summaryRequests[0].forbidsCalls).toBe(true)
  expect(bare.stderr).toContain('dsh-tool-choice: Compaction failed')

  provider.exchanges.length = 0
  sandbox.setPlugins([shimRow({ banToken: { 'local/stub': '<tool_call>' } })])
  const banned = await runTaskIn(sandbox, command, provider.exchanges)
  expect(banned.summaryRequests[0].body).toMatchObject({ tool_choice: 'none', logit_bias: { '<tool_call>': -100 } })
  expect(mainRequests(banned).some((body) => 'logit_bias' in body)).toBe(false)
  expect(banned.stderr).toContain('token banned')
})

test('banToken is not reported as sent on a route that drops it', async () => {
  const run = await runTask(withShim('patched', { banToken: '<tool_call>' }), {
    ...CASES.obedient,
    adapter: 'deepseek',
  })
  expect(run.summaryRequests[0].body).not.toHaveProperty('logit_bias')
  expect(run.stderr).toContain('banToken was not sent')
  expect(run.stderr).not.toContain('token banned')
})
