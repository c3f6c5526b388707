/** Real dsh on a real llama-server, with the constructed model. The window, the errors and the usage are the server's. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { splitCheckpoint } from 'dsh-tool-choice'
import { expect, test } from 'vitest'
import { startLlamaServer } from '../src/bench/prefill/llama-server.ts'
import { constructModel, FILE_READ, SUMMARY } from '../src/bench/prefill/model.ts'
import { slices } from '../src/bench/prefill/reading.ts'
import { CURRENT_RELEASE, hostFor } from '../src/dsh/hosts.ts'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn, readLogEvents, sessionLogFiles } from '../src/dsh/session-log.ts'
import { COMPACTION_MARKER } from '../src/simulator/provider.ts'
import { serveOnLoopback } from '../src/simulator/server.ts'
import { noteText } from '../src/simulator/task.ts'

const TASK = `Follow ${FILE_READ}.`
const { gguf, preferSummary } = constructModel()

/** The model reads until it has seen a checkpoint, and then answers in words. The window is declared as 128k. */
async function runBehind({ change = () => ({}), hidesErrors = false }) {
  const refusals = []
  const answered = []
  using gateway = await serveOnLoopback(async (bytes, response) => {
    const [text, body] = [bytes.toString(), JSON.parse(bytes)]
    const answersInWords = !body.tools || text.includes(COMPACTION_MARKER) || text.includes('<compacted-summary>')
    const sent = { ...body, ...(answersInWords && { logit_bias: preferSummary }), ...change(answered.length) }
    const reply = await fetch(`${llama.origin}/v1/chat/completions`, { method: 'POST', body: JSON.stringify(sent) })
    const content = await reply.text()
    if (!reply.ok) refusals.push(JSON.parse(content).error.message)
    else if (body.tools) answered.push(text)
    writeFileSync(join(sandbox.cwd, FILE_READ), noteText(answered.length, 30))
    if (!reply.ok && hidesErrors) return void response.writeHead(422).end()
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') }).end(content)
  })
  const settings = { release: CURRENT_RELEASE, asShipped: true, contextWindow: 131_072, plugins: [shimRow()] }
  using sandbox = new Sandbox({ ...settings, baseURL: `${gateway.origin}/v1` })
  await using llama = await startLlamaServer(sandbox.writeHomeFile('constructed.gguf', gguf), 10_240)
  const result = await sandbox.dsh(await hostFor(CURRENT_RELEASE), ['--profile', 'headless', TASK], 170_000)
  return { ...result, refusals, answered, events: sessionLogFiles(sandbox.home).flatMap(readLogEvents) }
}

test.concurrent.for([
  ['in its own words', false],
  ['behind a gateway that hides its errors', true],
])('a window that is smaller than the declared one is recovered: %s', async ([, hidesErrors], { expect }) => {
  const { exitCode, stderr, refusals, answered, events } = await runBehind({ hidesErrors })
  expect(refusals[0]).toMatch(/context size/)
  expect(compactionsIn(events).map(({ summary }) => splitCheckpoint(summary).summary.trim())).toEqual([SUMMARY])
  expect(answered.at(-1)).toContain(TASK)
  expect(exitCode, stderr).toBe(0)
})

test('a request that it refuses for another reason leaves the history whole', async () => {
  const change = (step) => (step >= 2 ? { tool_choice: 'too long' } : {})
  const { exitCode, stderr, refusals, events } = await runBehind({ change })
  expect(events.filter(({ type }) => type.startsWith('compaction/'))).toEqual([])
  // The request twice, and then the test request.
  expect(refusals).toHaveLength(3)
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(refusals[0])])
})

/** One word, over and over. */
const THINKING = { tool_choice: 'none', logit_bias: { ' the': 100 }, max_completion_tokens: 1500, max_tokens: 1500 }

/**
 * The gateway steers the constructed model, and has it think before a summary, as long as a real one writes. The four
 * slots share one window, which two requests for this conversation overfill.
 */
test.for([{}, { ahead: true }])(
  'with no slot flags and the options %j, a task that compacts finishes',
  async (config, { expect }) => {
    // In a smaller window, the steps at which a summary both is due and has room may be none.
    const contextWindow = 36_864
    const reading = slices(false)
    const mains = []
    using gateway = await serveOnLoopback(async (bytes, response) => {
      const [text, body] = [bytes.toString(), JSON.parse(bytes)]
      const left = new AbortController()
      response.on('close', () => left.abort())
      const ask = (more) =>
        fetch(`${llama.origin}/v1/chat/completions`, {
          method: 'POST',
          body: JSON.stringify({ ...body, ...more }),
          signal: left.signal,
        })
          .then((reply) => reply.text())
          .catch(() => '')
      const isSummary = text.includes(COMPACTION_MARKER)
      const answersInWords = !body.tools || isSummary || text.includes('<compacted-summary>')
      let reply = isSummary ? await ask(THINKING) : ''
      if (!reply.includes('"error"')) reply = await ask(answersInWords && { logit_bias: preferSummary })
      if (body.tools && !isSummary) mains.push({ text, reply })
      writeFileSync(join(sandbox.cwd, FILE_READ), reading.next().value.slice(0, 3000))
      response.writeHead(reply.startsWith('{') ? 500 : 200, { 'content-type': 'text/event-stream' }).end(reply)
    })
    const settings = { release: CURRENT_RELEASE, asShipped: true, contextWindow, plugins: [shimRow(config)] }
    using sandbox = new Sandbox({ ...settings, baseURL: `${gateway.origin}/v1` })
    await using llama = await startLlamaServer(
      sandbox.writeHomeFile('constructed.gguf', gguf),
      contextWindow,
      'default',
    )
    const { exitCode, stderr } = await sandbox.dsh(
      await hostFor(CURRENT_RELEASE),
      ['--profile', 'headless', TASK],
      170_000,
    )

    const compactions = compactionsIn(sessionLogFiles(sandbox.home).flatMap(readLogEvents))
    expect(exitCode, stderr).toBe(0)
    expect(compactions.map(({ summary }) => splitCheckpoint(summary).summary.trim())).toEqual([SUMMARY])
    expect(mains.at(-1).text).toContain(TASK)
    const ended = mains.filter(({ reply }) => reply.includes('Context size has been exceeded'))
    expect(ended).toHaveLength(config.ahead ? 1 : 0)
  },
)
