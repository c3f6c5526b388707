/** `audit` and `recover`, as built, on logs that real dsh wrote in headless runs. */
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { CURRENT_RELEASE, hostFor, OLD_RELEASE } from '../../src/dsh/hosts.ts'
import { Sandbox } from '../../src/dsh/sandbox.ts'
import { sessionLogFiles } from '../../src/dsh/session-log.ts'
import { runTaskIn, SETUPS } from '../../src/scenario.ts'
import { CASES } from '../../src/simulator/cases.ts'
import { startProvider } from '../../src/simulator/provider.ts'
import { SUMMARY_SIGNATURE, TASK_PROMPT } from '../../src/simulator/task.ts'
import { audit, cli, findings, followRemedy } from './support.ts'
import { SCENARIO_RELEASES } from '../releases.ts'

const sandboxes = []
afterAll(() => sandboxes.forEach((sandbox) => sandbox[Symbol.dispose]()))

/** Answers each summary request as the next case does, and the rest as the last. */
function inTurn(...answers) {
  const queue = answers.map((answer) => CASES[answer]?.answerCompaction ?? (() => answer))
  return (request) => (queue.length > 1 ? queue.shift() : queue[0])(request)
}

/** The provider keeps its own window, so that dsh can be told a smaller one and fail often without an overflow. */
async function runTask({ install, plugins }, { release, contextWindow, steps, answerCompaction }) {
  using provider = await startProvider({ answerCompaction })
  const sandbox = new Sandbox({ release, baseURL: provider.baseURL, plugins, contextWindow })
  sandboxes.push(sandbox)
  return { sandbox, ...(await runTaskIn(sandbox, await hostFor(release, install), provider.exchanges, { steps })) }
}

describe.each(SCENARIO_RELEASES)('a task on stock dsh %s whose summaries go wrong in every way', (release) => {
  let run
  let log
  beforeAll(async () => {
    const truncated = { text: '## Primary', truncated: true }
    const tooLarge = { error: { status: 413, message: '' } }
    const answers = ['openai', { reasoning: 'Hmm.' }, 'obedient', truncated, {}, 'chinese', tooLarge, 'preamble']
    const contextWindow = release === OLD_RELEASE ? 14_000 : 11_000
    run = await runTask(SETUPS.stock, { release, contextWindow, answerCompaction: inTurn(...answers) })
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
      'failed overflow',
      'junk tool-call',
    ])
    const { prompt_tokens, prompt_tokens_details: cache } = run.summaryRequests[2].usage
    expect(report.compactions[2]).toMatchObject({
      project: run.sandbox.cwd,
      model: 'stub',
      sessionTitle: expect.stringMatching(/^Read/),
      usage: { cacheReadTokens: cache.cached_tokens, inputTokens: prompt_tokens - cache.cached_tokens },
    })
    expect(report.warnings).toEqual([])
  })

  it('is recovered through earlier checkpoints, which changes nothing', async () => {
    const before = readFileSync(log)
    const [, id] = /TASK LOST .* compaction (\w+)/.exec((await cli(run.sandbox, 'audit')).stdout)
    const { stdout, stderr, exitCode } = await cli(run.sandbox, 'recover', id)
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

  it('gets a remedy that works', async () => {
    const { stdout, stderr } = await followRemedy(run.sandbox)
    expect(stderr).toBe('')
    expect(stdout.match(/^The user said/gm)).toHaveLength(1)
    expect(stdout).toContain(`The user said (turn ended):\n\`\`\`\n${TASK_PROMPT}\n\`\`\``)
    expect(stdout).toContain(run.compactions[5].summary)
  })
})

it.each(SCENARIO_RELEASES)('raises no alarm for the log of a dsh %s that is in mid-turn', async (release) => {
  let midTurn
  const answerCompaction = (request) => {
    midTurn = readFileSync(sessionLogFiles(sandboxes.at(-1).home)[0])
    return CASES.obedient.answerCompaction(request)
  }
  const { sandbox } = await runTask(SETUPS.stock, { release, answerCompaction })
  const copy = join(sandbox.cwd, 'session.jsonl.zstd')
  writeFileSync(copy, midTurn)
  const { stdout, stderr, exitCode } = await cli(sandbox, 'audit', copy)
  expect({ stderr, exitCode }).toEqual({ stderr: '', exitCode: 0 })
  expect(stdout).toMatch(/ in 1 session\.( Nothing to do\.)?\n$/)
})

it("tells the shim's failures, last resort and summaries apart, and recovers the task once", async () => {
  let hadLastResort = false
  const hopelessUntilLastResort = (request) => {
    hadLastResort ||= request.prompt.includes('No model wrote')
    return CASES[hadLastResort ? 'obedient' : 'hopeless'].answerCompaction(request)
  }
  const run = await runTask(SETUPS['shim alone'], {
    release: CURRENT_RELEASE,
    steps: 24,
    answerCompaction: hopelessUntilLastResort,
  })
  const report = await audit(run.sandbox)
  expect(findings(report)).toEqual(expect.arrayContaining(['failed markup', 'model-free null', 'ok null']))
  expect(report.warnings).toEqual([])
  for (const { verdict, hasRecord, lostIn, attempts } of report.compactions) {
    expect({ hasRecord, lostIn }).toEqual({ hasRecord: verdict !== 'failed', lostIn: null })
    expect(attempts.includes('markup')).toBe(verdict === 'failed')
  }
  for (const form of [[], ['--brief']]) {
    const { stdout } = await cli(run.sandbox, 'recover', report.compactions[0].sessionId, ...form)
    expect(stdout.match(/^Read each of the 24 notes/gm)).toHaveLength(1)
    expect(stdout).not.toMatch(/session-record|No model wrote/)
  }
})
