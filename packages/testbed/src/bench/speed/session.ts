/** A long session on real dsh, measured. Its provider parses and keeps nothing, so that it leaves the CPU to dsh. */
import { cpSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { CURRENT_RELEASE, hostFor } from '../../dsh/hosts.ts'
import { type PluginRow, Sandbox } from '../../dsh/sandbox.ts'
import { COMPACTION_MARKER, tokensIn } from '../../simulator/provider.ts'
import { type LoopbackServer, serveOnLoopback } from '../../simulator/server.ts'
import { summarize, TASK_DONE, taskPrompt } from '../../simulator/task.ts'
import { type Answer, sendAnswer } from '../../simulator/wire.ts'
import { measure, type Measurement } from './measure.ts'
import { fileTexts } from './texts.ts'

export const WINDOW_TOKENS: number = 128 * 1024
const UNCACHED_TOKENS = 400
const TIMEOUT_MS = 3_600_000
const USER: PluginRow = { id: 'speed-user', name: join(import.meta.dirname, 'user-plugin.ts') }

function startProvider(steps: number): Promise<LoopbackServer> {
  let step = 0
  const answerTo = (body: Buffer): Answer => {
    if (body.includes(COMPACTION_MARKER)) return { text: summarize(`${taskPrompt(steps)} note-${step}.txt`) }
    if (!body.includes('"tools":[')) return { text: 'Reading notes' }
    step++
    if (step >= steps) return { text: TASK_DONE }
    if (step % 5 !== 0) return { call: { name: 'read', arguments: { file_path: `note-${step}.txt` } } }
    return { call: { name: 'write', arguments: { file_path: `part-${step}.ts`, content: `export default ${step}\n` } } }
  }
  return serveOnLoopback((body, response) => {
    const tokens = tokensIn(body.length)
    const details = { cached_tokens: Math.max(0, tokens - UNCACHED_TOKENS) }
    const usage = { prompt_tokens: tokens, completion_tokens: 20, prompt_tokens_details: details }
    sendAnswer(response, answerTo(body), usage)
  })
}

/** @param home - gets the session's log. */
export async function measureSession(steps: number, plugins: PluginRow[], home?: string): Promise<Measurement> {
  const host = await hostFor(CURRENT_RELEASE)
  using provider = await startProvider(steps)
  using sandbox = new Sandbox({
    release: CURRENT_RELEASE,
    baseURL: `${provider.origin}/v1`,
    contextWindow: WINDOW_TOKENS,
    plugins: [USER, ...plugins],
  })
  for (const [index, text] of fileTexts(steps).entries())
    writeFileSync(join(sandbox.cwd, `note-${index + 1}.txt`), text)
  const command = sandbox.commandFor(host, ['--profile', 'headless', taskPrompt(steps)])
  const measurement = await measure(...command, { cwd: sandbox.cwd, env: sandbox.env, timeoutMs: TIMEOUT_MS })
  if (!measurement.stdout.includes(TASK_DONE)) throw new Error(`dsh ended before step ${steps}`)
  if (home !== undefined) cpSync(join(sandbox.home, 'sessions'), join(home, 'sessions'), { recursive: true })
  return measurement
}
