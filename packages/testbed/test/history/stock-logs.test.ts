/** `audit` and `recover`, as built, on logs that real dsh wrote. */
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { dshEntry, installDir } from '../../src/dsh/installs.ts'
import { Sandbox } from '../../src/dsh/sandbox.ts'
import { sessionLogFiles } from '../../src/dsh/session-log.ts'
import { startWeb } from '../../src/dsh/web.ts'
import { Machine } from '../../src/install/machine.ts'
import { CLI_ENTRY } from '../../src/paths.ts'
import { runProcess } from '../../src/process.ts'
import { runTaskIn, SETUPS } from '../../src/scenario.ts'
import { CASES } from '../../src/simulator/cases.ts'
import { COMPACTION_MARKER, startProvider } from '../../src/simulator/provider.ts'
import { serveOnLoopback } from '../../src/simulator/server.ts'
import { SUMMARY_SIGNATURE, summarize, TASK_PROMPT, writeTaskFiles } from '../../src/simulator/task.ts'
import { sendAnswer } from '../../src/simulator/wire.ts'

const sandboxes = []
afterAll(() => sandboxes.forEach((sandbox) => sandbox[Symbol.dispose]()))

function newSandbox(options) {
  sandboxes.push(new Sandbox(options))
  return sandboxes.at(-1)
}

const cli = ({ env }, ...args) => runProcess(process.execPath, [CLI_ENTRY, ...args], { env })
const audit = async (sandbox) => JSON.parse((await cli(sandbox, 'audit', '--json')).stdout)
const findings = ({ compactions }) => compactions.map(({ verdict, cause }) => `${verdict} ${cause}`)

/** Runs the task. The provider answers each summary request as the next case does, and the rest as the last. */
async function runTask({ install, plugins }, answers) {
  const queue = answers.map((answer) => CASES[answer]?.answerCompaction ?? (() => answer))
  const answerCompaction = (request) => (queue.length > 1 ? queue.shift() : queue[0])(request)
  using provider = await startProvider({ answerCompaction })
  const sandbox = newSandbox({ baseURL: provider.baseURL, plugins })
  return { sandbox, ...(await runTaskIn(sandbox, dshEntry(await installDir(install)), provider.exchanges)) }
}

describe('a task on stock dsh whose summaries go wrong in every way', () => {
  let run
  let log
  beforeAll(async () => {
    const truncated = { text: '## Primary', truncated: true }
    const answers = ['openai', { reasoning: 'Hmm.' }, 'obedient', truncated, {}, 'chinese', 'preamble']
    run = await runTask(SETUPS.stock, answers)
    log = sessionLogFiles(run.sandbox.home)[0]
  })

  it('is audited in log order, with the usage on the wire', async () => {
    const report = await audit(run.sandbox)
    expect(report.compactions.map(({ id }) => id)).toEqual(run.compactions.map(({ id }) => id))
    expect(findings(report)).toEqual([
      'failed no-text',
      'failed no-text',
      'ok null',
      'failed truncated',
      'failed empty',
      'ok null',
      'junk tool-call',
    ])
    const { prompt_tokens, prompt_tokens_details: cache } = run.summaryRequests[2].usage
    expect(report.compactions[2]).toMatchObject({
      project: run.sandbox.cwd,
      model: 'stub',
      usage: { cacheReadTokens: cache.cached_tokens, inputTokens: prompt_tokens - cache.cached_tokens },
    })
    expect(report.warnings).toEqual([])
  })

  it('is recovered through earlier checkpoints by the packed CLI, which changes nothing', async () => {
    const before = readFileSync(log)
    using machine = await Machine.withCli()
    const env = { ...machine.env, DSH_HOME: run.sandbox.home }
    const [, id] = /^(\w+) .* junk /m.exec((await machine.cli(['audit'], { env })).stdout)
    const { stdout, stderr, exitCode } = await machine.cli(['recover', id], { env })
    expect({ stderr, exitCode }).toEqual({ stderr: '', exitCode: 0 })
    expect(stdout).toContain(`## User\n\n${TASK_PROMPT}\n`)
    expect(stdout).not.toContain(SUMMARY_SIGNATURE)

    // Every result that dsh sent to be summarized is gone from the session, and must be back, once and in order.
    const results = run.summaryRequests.flatMap(({ body }) => body.messages.filter(({ role }) => role === 'tool'))
    const printed = Array.from(stdout.matchAll(/^## Tool result .*\n\n```\n([^`]*)\n```$/gm), ([, text]) => text)
    expect(printed.length).toBeGreaterThan(5)
    expect(printed).toEqual([...new Set(results.map(({ content }) => content))])
    expect(readFileSync(log).equals(before)).toBe(true)
  })

  it('is still read when its last frame is torn', async () => {
    const torn = join(run.sandbox.root, 'torn.zstd')
    writeFileSync(torn, readFileSync(log).subarray(0, -20))
    const { stdout, stderr, exitCode } = await cli(run.sandbox, 'audit', '--json', torn)
    expect(JSON.parse(stdout).compactions).toHaveLength(run.compactions.length)
    expect({ stderr, exitCode }).toEqual({ stderr: expect.stringContaining(`${torn}: the end is torn`), exitCode: 0 })
  })

  it('gets a one-line refusal to recover a failed compaction', async () => {
    const { stdout, stderr, exitCode } = await cli(run.sandbox, 'recover', run.compactions[0].id)
    expect({ stdout, exitCode }).toEqual({ stdout: '', exitCode: 1 })
    expect(stderr).toMatch(/^dsh-tool-choice: .*replaced nothing.*\n$/)
  })
})

it("names the causes in the patched summarizer's errors", async () => {
  const { sandbox } = await runTask(SETUPS['patches alone'], ['ollama', 'hopeless', { reasoning: 'Hmm.' }, 'obedient'])
  expect(findings(await audit(sandbox)).slice(0, 4)).toEqual([
    'failed tool-call',
    'failed markup',
    'failed reasoning-only',
    'ok null',
  ])
})

it("names the causes in the shim's errors", async () => {
  const { sandbox, summaryRequests } = await runTask(SETUPS['shim alone'], ['hopeless'])
  const report = await audit(sandbox)
  expect(new Set(findings(report))).toEqual(new Set(['failed markup', 'failed paused']))
  const sent = report.compactions.filter(({ cause }) => cause !== 'paused').flatMap(({ attempts }) => attempts)
  expect(sent).toEqual(summaryRequests.map(() => 'markup'))
})

it('reads plain logs of stock dsh web: pruned results, the code preset, /compact and a fork', async () => {
  const code = [1, 2, 3].map((note) => `await tools.read({ file_path: 'note-${note}.txt' })`).join('; ')
  const output = `'head '.repeat(1000) + ['PRUNED', 'MIDDLE'].join('-') + ' tail'.repeat(7000)`
  const call = { name: 'run_code', arguments: { code: `${code}; return ${output}`, description: 'Read notes' } }
  const prompts = []
  using server = await serveOnLoopback((body, response) => {
    const prompt = body.toString()
    prompts.push(prompt)
    const usage = {
      prompt_tokens: prompt.length >> 2,
      completion_tokens: 9,
      prompt_tokens_details: { cached_tokens: 0 },
    }
    let answer = { text: 'I have read them all, one after the other. '.repeat(60) }
    if (prompt.includes(COMPACTION_MARKER)) {
      answer = prompt.includes('Second request') ? CASES.hopeless.answerCompaction() : { text: summarize(prompt) }
    } else if (prompt.includes('"run_code"') && !prompts.some((earlier) => earlier.includes('"role":"tool"'))) {
      answer = { call }
    }
    sendAnswer(response, answer, usage)
  })
  const sandbox = newSandbox({ baseURL: `${server.origin}/v1`, contextWindow: 24_000 })
  const config = { root: join(sandbox.home, 'sessions'), compression: 'none' }
  sandbox.writeHomeFile('cordis.patch.yml', JSON.stringify([{ id: 'session-persistence-jsonl', config }]))
  writeTaskFiles(sandbox.cwd)
  {
    await using web = await startWeb(sandbox, dshEntry(await installDir('stock')))
    const parent = await web.createSession('code')
    await web.prompt(parent, 'First request.')
    await web.compact(parent)
    await web.prompt(parent, 'Go on.')
    const { sessionId: fork } = await web.rpc('session.fork', { sessionId: parent })
    await web.prompt(fork, 'Second request.')
    await web.compact(fork)
  }

  const report = await audit(sandbox)
  expect(findings(report)).toEqual(['ok null', 'junk markup'])
  expect(report).toMatchObject({ compactions: [{ manual: true }, { manual: true }], warnings: [] })
  const [inherited, junk] = report.compactions
  const forkLog = readFileSync(junk.file, 'utf8')
  for (const sign of [inherited.id, '"compaction/prune"', '"text-chunks"']) expect(forkLog).toContain(sign)

  const { stdout } = await cli(sandbox, 'recover', junk.id)
  const noteLine = readFileSync(join(sandbox.cwd, 'note-3.txt'), 'utf8').split('\n')[30]
  expect(prompts.some((prompt) => prompt.includes(noteLine) || prompt.includes('PRUNED-MIDDLE'))).toBe(false)
  const places = ['First request.', noteLine, 'PRUNED-MIDDLE', 'Go on.', 'Second request.'].map((text) =>
    stdout.indexOf(text),
  )
  expect(places).not.toContain(-1)
  expect(places).toEqual(places.toSorted((a, b) => a - b))
  expect(stdout.match(/^## Tool result/gm)).toHaveLength(1)
})
