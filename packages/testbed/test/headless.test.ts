import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { REPO_ROOT } from '../src/paths.ts'
import { runTask, runTaskIn, SETUPS } from '../src/scenario.ts'
import { CASES } from '../src/simulator/cases.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { TASK_CODE } from '../src/simulator/task.ts'

const withShim = (install, config) => ({ install, plugins: [shimRow(config)] })
const mainRequests = (run) => run.exchanges.filter(({ kind }) => kind === 'main').map(({ body }) => body)
/** Sandbox paths and call ids differ from run to run. */
const comparable = (value) => JSON.stringify(value).replace(/dsh-sandbox-\w+|call_\w+/g, '')

describe.each(['pi-ai', 'deepseek'])('the %s adapter', (adapter) => {
  test('stock dsh saves a stray sentence over the task, and exits 0', async () => {
    const run = await runTask(SETUPS.stock, { ...CASES.preamble, adapter })
    expect(run.compactions[0].summary).toBe('Let me check the file.')
    expect(run.exitCode).toBe(0)
    expect(run.stdout).not.toContain(TASK_CODE)
  })

  test('the fix changes the summary request only', async () => {
    const stock = await runTask(SETUPS.stock, { ...CASES.obedient, adapter })
    const warm = await runTask(SETUPS.both, { ...CASES.openai, adapter })
    const gated = await runTask(withShim('half-patched'), { ...CASES.openai, adapter })

    expect(mainRequests(stock)[0].tools).toHaveLength(25)
    for (const run of [warm, gated]) {
      expect(run.outcome).toBe('kept')
      expect(comparable(mainRequests(run))).toBe(comparable(mainRequests(stock)))
    }
    const [{ body: asStock }] = stock.summaryRequests
    const { tool_choice: toolChoice, ...rest } = warm.summaryRequests[0].body
    expect(toolChoice).toBe('none')
    expect(comparable(rest)).toBe(comparable(asStock))
    expect(gated.summaryRequests[0].hasTools).toBe(false)
    expect(gated.summaryRequests[0].body.messages.at(-1)).toEqual(asStock.messages.at(-1))
  })
})

test('stock dsh loses the summary to a tool call, and dies of overflow', async () => {
  const run = await runTask(SETUPS.stock, CASES.openai)
  expect(run.compactions[0].error).toBe('summarization produced no text summary content')
  expect(run.stderr).toContain('CONTEXT_WINDOW_EXCEEDED')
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

test('a bad option stops dsh at load and names the key', async () => {
  const run = await runTask(withShim('stock', { toolResultMaxChar: 2000 }), CASES.obedient)
  expect(run.exitCode).toBe(1)
  expect(run.stderr).toMatch(/unknown option "toolResultMaxChar".*toolResultMaxChars/)
})

test('cache-first keeps the cache on stock dsh, and a cap leaves its prefix alone', async () => {
  const run = await runTask(withShim('stock', { strategy: 'cache-first', toolResultMaxChars: 100 }), CASES.obedient)
  const [{ body, callable }] = run.summaryRequests
  const history = body.messages.slice(0, -1)
  expect(callable).toBe(true)
  expect(mainRequests(run).map(({ messages }) => messages)).toContainEqual(history)
  const { cacheReadTokens, inputTokens } = run.compactions[0].usage
  expect(run.stderr).toContain(`${cacheReadTokens} cached and ${inputTokens} uncached tokens`)
})

test('auto goes cache-first once `none` has missed a cache that main requests hit', async () => {
  const run = await runTask(SETUPS.both, { ...CASES.obedient, adapter: 'deepseek', noneLosesCache: true })
  expect(run.summaryRequests.map(({ forbidsCalls }) => forbidsCalls).slice(0, 3)).toEqual([true, false, false])
  expect(run.summaryRequests[1].hasTools).toBe(true)
  expect(run.stderr.split('\n')[0]).toMatch(/missed the cache.*later compactions go cache-first/)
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
  expect(corrected.body.messages.slice(0, -1)).toEqual(first.body.messages)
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
  expect(bare.stderr).toContain('dsh-tool-choice: no summary')

  provider.exchanges.length = 0
  sandbox.setPlugins([shimRow({ banToken: { 'local/stub': '<tool_call>' } })])
  const banned = await runTaskIn(sandbox, command, provider.exchanges)
  expect(banned.outcome).toBe('kept')
  expect(banned.summaryRequests[0].body).toMatchObject({ tool_choice: 'none', logit_bias: { '<tool_call>': -100 } })
  expect(mainRequests(banned).some((body) => 'logit_bias' in body)).toBe(false)
})
