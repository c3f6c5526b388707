/** `audit` and `recover`, as built, on plain logs that real `dsh web` wrote. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { hostFor, OLD_RELEASE, RELEASES } from '../../src/dsh/hosts.ts'
import { Sandbox, shimRow } from '../../src/dsh/sandbox.ts'
import { startWeb } from '../../src/dsh/web.ts'
import { CASES } from '../../src/simulator/cases.ts'
import { COMPACTION_MARKER } from '../../src/simulator/provider.ts'
import { serveOnLoopback } from '../../src/simulator/server.ts'
import { summarize, writeTaskFiles } from '../../src/simulator/task.ts'
import { sendAnswer } from '../../src/simulator/wire.ts'
import { audit, cli, findings, followRemedy } from './support.ts'

const PROGRAM = [
  ...[1, 2, 3].map((note) => `await tools.read({ file_path: 'note-${note}.txt' })`),
  `await tools.write({ file_path: 'written.txt', content: 'Hello' })`,
  `return 'head '.repeat(1000) + ['PRUNED', 'MIDDLE'].join('-') + ' tail'.repeat(7000)`,
].join('; ')

/** Runs the program once, chats from then on, and answers summary requests as `summary` says. */
async function startModel() {
  const model = { prompts: [], summary: undefined }
  const server = await serveOnLoopback((body, response) => {
    const prompt = body.toString()
    model.prompts.push(prompt)
    const usage = {
      prompt_tokens: prompt.length >> 2,
      completion_tokens: 9,
      prompt_tokens_details: { cached_tokens: 0 },
    }
    let answer = { text: prompt.includes('"tools"') ? 'I have read them all, one by one. '.repeat(90) : 'Three notes' }
    if (prompt.includes(COMPACTION_MARKER)) answer = model.summary ?? { text: summarize(prompt) }
    else if (prompt.includes('"run_code"') && !model.prompts.some((earlier) => earlier.includes('"role":"tool"'))) {
      answer = { call: { name: 'run_code', arguments: { code: PROGRAM, description: 'Read notes' } } }
    }
    sendAnswer(response, answer, usage)
  })
  return Object.assign(model, server)
}

it.each(RELEASES)('follows a loss on dsh %s: a program, pruning, a fork, junk and a summary of it', async (release) => {
  using model = await startModel()
  // Each release then starts to prune at about the same size.
  const contextWindow = release === OLD_RELEASE ? 24_000 : 86_000
  using sandbox = new Sandbox({ release, baseURL: `${model.origin}/v1`, contextWindow })
  // The program above is the only one that runs. Confined, it would need bubblewrap, which hides a dsh under /tmp.
  sandbox.env.DSH_PERMISSION_MODE = 'danger-full-access'
  const config = { root: join(sandbox.home, 'sessions'), compression: 'none' }
  const rows = [{ id: 'session-persistence-jsonl', config }]
  sandbox.setPatch(rows)
  writeTaskFiles(sandbox.cwd)
  let fork
  {
    await using web = await startWeb(sandbox, await hostFor(release))
    const parent = await web.createSession(release === OLD_RELEASE ? 'code' : 'ptc')
    await web.prompt(parent, 'First request.')
    await web.compact(parent)
    await web.prompt(parent, 'Go on.')
    fork = (await web.session('fork', { sessionId: parent })).sessionId
    await web.prompt(fork, 'Second request.')
    model.summary = CASES.hopeless.answerCompaction()
    await web.compact(fork)
    model.summary = undefined
    await web.prompt(fork, 'Third request.')
    await web.compact(fork)
    await web.prompt(fork, 'Fourth request.')
  }

  const report = await audit(sandbox)
  expect(findings(report)).toEqual(['ok null', 'junk markup', 'ok null'])
  const [inherited, junk] = report.compactions
  expect(report).toMatchObject({
    compactions: [null, junk.id, junk.id].map((lostIn) => ({ lostIn, manual: true, restored: false })),
    warnings: [],
  })
  expect((await audit(sandbox, '--session', fork)).compactions.map(({ sessionId }) => sessionId)).toEqual([
    fork,
    fork,
    fork,
  ])
  const forkLog = readFileSync(junk.file, 'utf8')
  for (const sign of [inherited.id, '"compaction/prune"']) expect(forkLog.includes(sign), sign).toBe(true)

  const { stdout } = await cli(sandbox, 'recover', junk.id)
  const noteLine = readFileSync(join(sandbox.cwd, 'note-3.txt'), 'utf8').split('\n')[30]
  expect(model.prompts.some((prompt) => prompt.includes(noteLine) || prompt.includes('PRUNED-MIDDLE'))).toBe(false)
  const places = ['First request.', noteLine, 'PRUNED-MIDDLE', 'Go on.', 'Second request.'].map((text) =>
    stdout.indexOf(text),
  )
  expect(places).not.toContain(-1)
  expect(places).toEqual(places.toSorted((a, b) => a - b))
  expect(stdout.match(/^## Tool result/gm)).toHaveLength(1)
  expect(stdout.match(/^## User/gm)).toHaveLength(3)

  const { stdout: brief } = await followRemedy(sandbox)
  expect(brief).toMatch(
    /First request[^]*Go on[^]*Second request[^]*Third request[^]*Fourth request[^]*\nwritten\.txt\n/,
  )
  expect(brief.match(/^The user said/gm)).toHaveLength(5)

  sandbox.setPatch([...rows, { insert: [shimRow()] }])
  {
    await using web = await startWeb(sandbox, await hostFor(release))
    await web.prompt(fork, 'Fifth request.')
    expect(await web.command(fork, '/compaction restore')).toMatchObject({ kind: 'success' })
    await web.prompt(fork, 'Sixth request.')
  }
  expect((await cli(sandbox, 'audit')).stdout).toMatch(/Task lost, then restored[^]*Nothing to do\.\n$/)
  expect((await cli(sandbox, 'recover', fork)).stdout.match(/^First request/gm)).toHaveLength(1)
})
