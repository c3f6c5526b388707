/** The command's own workings, against a simulated server. `.ci/run` runs it on a real model. */
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { REPO_ROOT } from '../src/paths.ts'
import { runProcess, toolEnvironment } from '../src/process.ts'
import { serveOnLoopback } from '../src/simulator/server.ts'
import { sendAnswer, sendError } from '../src/simulator/wire.ts'

const COMMAND = join(REPO_ROOT, 'packages/testbed/src/commands/real-model.ts')
const realModel = (args, env) =>
  runProcess(process.execPath, [COMMAND, ...args], { env: { ...toolEnvironment(), ...env } })

async function against(answer, model = 'mine') {
  using server = await serveOnLoopback((body, response, { headers }) => {
    const request = JSON.parse(body)
    if (headers.authorization !== 'Bearer key') return sendError(response, { status: 401, message: 'no key' })
    if (request.model !== 'mine') return sendError(response, { status: 404, message: 'no such model' })
    const usage = { prompt_tokens: body.length >> 2, completion_tokens: 9 }
    sendAnswer(response, request.stream ? answer : { text: 'Hello' }, usage)
  })
  const args = ['--base-url', `${server.origin}/v1/`, '--model', model, '--seeds', '1', '--max-tokens', '448']
  return await realModel(args, { REAL_MODEL_API_KEY: 'key' })
}

test("on a user's own server that only chats, stock loses the task and the shim keeps it", async () => {
  const { exitCode, stdout, stderr } = await against({ text: 'What a nice library!' })
  expect(stdout).toMatch(/\| stock +\| \d junk +\| \d junk +\| lost /)
  expect(stdout).toMatch(/\| shim +\| \d+ junk +\| \d model-free \+ record +\| survived /)
  expect(exitCode, stderr).toBe(0)
})

test('a server that answers no summary request fails the run', async () => {
  const { exitCode, stderr } = await against({ error: { status: 400, message: 'unknown field' } })
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('answered no summary request')])
})

test.each([
  ['a wrong model', () => against({}, 'other'), /HTTP 404.*no such model/],
  ['a URL without a model', () => realModel(['--base-url', 'http://127.0.0.1/v1']), /together/],
  ['a missing Ollama', () => realModel([], { OLLAMA: '/no/such/ollama' }), /Set OLLAMA/],
])('%s is named', async (_, run, message) => {
  const { exitCode, stderr } = await run()
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(message)])
})
