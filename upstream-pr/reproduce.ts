/**
 * Shows one defect of stock dsh 0.2.1-rc.2, against a scripted model on loopback. It needs no key and no other file.
 *
 *   node reproduce.ts call|effort|window [COMMAND THAT RUNS DSH]
 */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'

const [defect = '', program = 'dsh', ...leading] = process.argv.slice(2)
const TASK = 'Read the notes, then report the code 7431.'
/** The task, under each heading of the instruction. */
const summaryFor = (request: string): string =>
  Array.from(request.matchAll(/(## [\w ]+)\\n- \[/g), ([, heading]) => `${heading}\n- ${TASK}`).join('\n')
const isSummary = (request: string): boolean => request.includes('acting as a compaction engine')
let steps = 0

/** The model reads one note a step. It knows only what is in the request. */
function answer(request: string, cap: number, mayCall: boolean): { say: string; read?: string; stop?: string } {
  if (isSummary(request) && defect === 'call' && mayCall) return { say: 'Let me check the file.', read: '0.txt' }
  if (isSummary(request)) return { say: summaryFor(request) }
  if (cap < 50) return { say: 'I', stop: 'max_tokens' }
  if (!request.includes(TASK)) return { say: 'I do not know what the task is.' }
  return steps < (defect === 'window' ? 30 : 7) ? { say: 'Reading.', read: `${steps++}.txt` } : { say: 'It is 7431.' }
}

const server = createServer(async (request, response) => {
  const {
    system,
    tools,
    messages,
    max_tokens: cap,
    output_config: config,
    tool_choice: choice,
  } = JSON.parse(await text(request))
  const prompt = JSON.stringify([system, tools, messages])
  const tokens = Math.ceil(prompt.length / 4)
  const { say, read, stop } = tools?.length ? answer(prompt, cap, choice?.type !== 'none') : { say: 'A title' }
  const facts = `${tokens} tokens, max_tokens ${cap}, effort ${config?.effort ?? 'unset'}`
  if (tools?.length) console.log(`${isSummary(prompt) ? 'summary' : 'main   '} request: ${facts}`)

  const send = (type: string, fields: object = {}): boolean =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`)
  const sendBlock = (index: number, block: object, delta: object): void => {
    send('content_block_start', { index, content_block: block })
    send('content_block_delta', { index, delta })
    send('content_block_stop', { index })
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  send('message_start', { message: { id: 'm', role: 'assistant', usage: { input_tokens: tokens, output_tokens: 0 } } })
  sendBlock(0, { type: 'text', text: '' }, { type: 'text_delta', text: say })
  const input = { type: 'input_json_delta', partial_json: JSON.stringify({ file_path: read }) }
  if (read) sendBlock(1, { type: 'tool_use', id: `call${steps}`, name: 'read', input: {} }, input)
  send('message_delta', {
    delta: { stop_reason: stop ?? (read ? 'tool_use' : 'end_turn') },
    usage: { output_tokens: 1 },
  })
  send('message_stop')
  response.end()
})
await once(server.listen(0, '127.0.0.1'), 'listening')
const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

/** A small window that does compact, to get there in a few steps. */
const compactSoon = (model: object): Record<string, object> => ({
  'agent-default-model': { provider: 'deepseek-official', model: 'stub', ...model },
  'llm-deepseek': { defaultContextWindow: 16_384, maxTokens: 2048 },
  'compaction-basic': { headroomTokens: 0, maxTokens: 2048 },
})
const models = [{ id: 'stub', contextWindow: 32_768, maxTokens: 2048 }]
const SETTINGS: Record<string, Record<string, object>> = {
  call: compactSoon({}),
  effort: compactSoon({ reasoningEffort: 'max' }),
  window: {
    'agent-default-model': { provider: 'local', model: 'stub' },
    'llm-pi-ai': {
      providers: { local: { api: 'anthropic-messages', baseURL, apiKeyEnv: 'DEEPSEEK_API_KEY', models } },
    },
  },
}

const home = mkdtempSync(join(tmpdir(), 'dsh-reproduce-'))
try {
  if (!Object.hasOwn(SETTINGS, defect)) throw new Error('name a defect: call, effort or window')
  const rows = [
    ...Object.entries(SETTINGS[defect]!).map(([id, config]) => ({ id, config })),
    ...['deepseek-account', 'llm-deepseek-account', 'session-telemetry-otel'].map((id) => ({ id, disabled: true })),
  ]
  writeFileSync(join(home, 'cordis.patch.yml'), JSON.stringify(rows))
  for (let note = 0; note < 30; note++) writeFileSync(join(home, `${note}.txt`), `${'word '.repeat(20)}\n`.repeat(50))
  const urls = [
    ...['', 'SEARCH_', 'WEB_API_'].map((name) => [`DEEPSEEK_${name}BASE_URL`, baseURL]),
    ...['TELEMETRY', 'PRODUCT_ANALYTICS'].map((name) => [`DSH_${name}_OTLP_URL`, baseURL]),
  ]
  const own = { PATH: process.env.PATH, DSH_HOME: home, DSH_TELEMETRY_DISABLED: '1', DEEPSEEK_API_KEY: 'dummy' }
  const [file = '', ...args] = [program, ...leading].map((word) => (word.includes('/') ? resolve(word) : word))
  const options = { cwd: home, env: { ...Object.fromEntries(urls), ...own }, stdio: 'inherit' } as const
  const [code] = await once(spawn(file, [...args, '--profile', 'headless', TASK], options), 'exit')
  console.log(`dsh exited with ${code}`)
} catch (error) {
  console.error(`Cannot run: ${(error as Error).message}`)
  process.exitCode = 1
} finally {
  rmSync(home, { recursive: true })
  server.close()
}
