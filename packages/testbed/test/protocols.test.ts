/** dsh's real LLM service and pi-ai adapter, in this process, with every protocol pointed at loopback. */
import { realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { zstdDecompressSync } from 'node:zlib'
import * as shim from 'dsh-tool-choice'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { installDir } from '../src/dsh/installs.ts'
import { REPO_ROOT } from '../src/paths.ts'
import { serveOnLoopback } from '../src/simulator/server.ts'

const PROTOCOLS = [
  { api: 'openai-completions', read: (body) => body.tool_choice },
  { api: 'openai-responses', read: (body) => body.tool_choice },
  { api: 'anthropic-messages', read: (body) => body.tool_choice?.type },
  { provider: 'azure-openai-responses', model: 'gpt-4.1', read: (body) => body.tool_choice },
  { provider: 'openai-codex', model: 'gpt-5.4', read: (body) => body.tool_choice, unset: 'auto' },
  { provider: 'mistral', model: 'codestral-latest', read: (body) => body.tool_choice },
  {
    provider: 'google',
    model: 'gemini-2.0-flash',
    read: (body) => body.toolConfig?.functionCallingConfig.mode,
    spell: (choice) => choice.toUpperCase(),
  },
].map((protocol) => ({ provider: protocol.api, model: 'stub', spell: (choice) => choice, ...protocol }))
// Asked about, never called: their credential chains reach other hosts.
const BEDROCK = { provider: 'amazon-bedrock', model: 'amazon.nova-lite-v1:0' }
const VERTEX = { provider: 'google-vertex', model: 'gemini-2.5-flash' }

const tools = [{ name: 'read', description: 'Read a file', parameters: { type: 'object', properties: {} } }]
const message = (role, block) => ({ role, content: [block], source: { kind: 'plugin', plugin: 'test' } })
const question = message('user', { type: 'text', text: 'What does it say?' })
const toolHistory = [
  question,
  message('assistant', { type: 'tool-call', id: 'call12345', name: 'read', arguments: '{}' }),
  message('user', { type: 'tool-result', toolCallId: 'call12345', content: [{ type: 'text', text: 'file body' }] }),
  question,
]

const bodies = []
let server
beforeAll(async () => {
  server = await serveOnLoopback((body, response, request) => {
    bodies.push(JSON.parse(request.headers['content-encoding'] === 'zstd' ? zstdDecompressSync(body) : body))
    response.writeHead(400, { 'content-type': 'application/json' }).end('{"error":{"message":"recorded"}}')
  })
  // A client that ignores its base URL must fail here, not reach its vendor.
  const { fetch } = globalThis
  vi.stubGlobal('fetch', (input, init) => {
    expect(new URL(input.url ?? input).origin).toBe(server.origin)
    return fetch(input, init)
  })
  // The Codex client reads an account id out of its key.
  const claims = btoa(JSON.stringify({ 'https://api.openai.com/auth': { chatgpt_account_id: 'dummy' } }))
  vi.stubEnv('LOCAL_API_KEY', `dummy.${claims}.dummy`)
  vi.stubEnv('AZURE_OPENAI_BASE_URL', server.origin)
})
afterAll(() => server[Symbol.dispose]())

async function mount(install) {
  const require = createRequire(join(realpathSync(await installDir(install)), 'package.json'))
  const load = (name) => import(pathToFileURL(require.resolve(`@deepseek-ai/${name}`)).href)
  const ctx = new (await load('cordis')).Context()
  await ctx.plugin((await load('dsh-llm')).default)
  const providers = [...PROTOCOLS, BEDROCK, VERTEX].map(({ provider, api, model }) => [
    provider,
    { baseURL: server.origin, apiKeyEnv: 'LOCAL_API_KEY', transport: 'sse', api, models: [{ id: model }] },
  ])
  await ctx.plugin(await load('dsh-llm-pi-ai'), { providers: Object.fromEntries(providers) })
  return ctx
}

async function wireOf(ctx, { provider, model }, fields) {
  const request = Object.freeze({ provider, model, messages: [question], ...fields })
  const chunks = await Array.fromAsync(ctx.llm.stream(request))
  expect(bodies, JSON.stringify(chunks)).toHaveLength(1)
  return bodies.pop()
}

describe('patched', () => {
  let ctx
  beforeAll(async () => void (ctx = await mount('patched')))

  test.each(PROTOCOLS)('$provider carries the choice in its own form, and only beside tools', async (route) => {
    expect(shim.supportsToolChoice(ctx.llm, route)).toBe(true)
    const unset = await wireOf(ctx, route, { tools })
    expect(route.read(unset)).toBe(route.unset)
    for (const toolChoice of ['none', 'auto']) {
      const body = await wireOf(ctx, route, { tools, toolChoice })
      expect(route.read(body)).toBe(route.spell(toolChoice))
      expect(body.tools).toEqual(unset.tools)
    }
    expect(route.read(await wireOf(ctx, route, { toolChoice: 'none' }))).toBe(route.unset)
    expect(route.read(await wireOf(ctx, route, { tools: [], toolChoice: 'none' }))).toBe(route.unset)
  })

  test('pi-messages, which no setting can select, carries it too', async () => {
    const { PiAiAdapter } = await import('@deepseek-ai/dsh-llm-pi-ai')
    const piAi = join(
      realpathSync(join(REPO_ROOT, 'node_modules/@deepseek-ai/dsh-llm-pi-ai')),
      '../../@earendil-works/pi-ai',
    )
    const { radiusProvider } = await import(pathToFileURL(join(piAi, 'dist/providers/radius.js')).href)
    const route = { provider: 'radius', model: 'stub' }
    const model = {
      id: 'stub',
      name: 'stub',
      provider: 'radius',
      api: 'pi-messages',
      baseUrl: server.origin,
      input: ['text'],
    }
    const piProvider = {
      ...radiusProvider({ gateway: server.origin }),
      getModels: () => [{ ...model, contextWindow: 16_384 }],
    }
    const profiles = new Map([['radius', { piProvider, configuredMaxTokens: new Map(), streamIdleTimeoutMs: 60_000 }]])
    ctx.llm.registerAdapter(
      ['radius'],
      new PiAiAdapter({ profiles: () => profiles, resolveApiKey: async () => 'dummy' }),
    )

    expect((await wireOf(ctx, route, { tools, toolChoice: 'none' })).options.toolChoice).toBe('none')
    expect((await wireOf(ctx, route, { toolChoice: 'none' })).options).not.toHaveProperty('toolChoice')
  })

  test('support is reported per route', () => {
    expect(ctx.llm.supportsToolChoice(VERTEX.provider, VERTEX.model)).toBe(true)
    expect(ctx.llm.supportsToolChoice(BEDROCK.provider, BEDROCK.model)).toBe(false)
    expect(ctx.llm.supportsToolChoice('google', 'no-such-model')).toBe(false)
    expect(ctx.llm.supportsToolChoice('no-such-provider', 'stub')).toBe(false)
  })

  test('logitBias reaches openai-completions only', async () => {
    const fields = { tools, toolChoice: 'none', logitBias: { 7: -100 } }
    expect(await wireOf(ctx, PROTOCOLS[0], fields)).toMatchObject({ tool_choice: 'none', logit_bias: { 7: -100 } })
    expect(await wireOf(ctx, PROTOCOLS[1], fields)).not.toHaveProperty('logit_bias')
  })
})

describe.each(['stock', 'half-patched', 'patched'])(
  "another plugin's frozen call, on %s dsh with the shim",
  (install) => {
    let ctx
    beforeAll(async () => {
      ctx = await mount(install)
      await ctx.plugin(shim)
    })

    test.each(PROTOCOLS)('$provider', async (route) => {
      const body = await wireOf(ctx, route, { tools, toolChoice: 'none', messages: toolHistory })
      expect(JSON.stringify(body)).toContain('file body')
      expect(shim.supportsToolChoice(ctx.llm, route)).toBe(install === 'patched')
      expect('tools' in body).toBe(install === 'patched')
      expect(route.read(body)).toBe(install === 'patched' ? route.spell('none') : route.unset)
      expect(await wireOf(ctx, route, { toolChoice: 'none', messages: toolHistory })).not.toHaveProperty('tools')
    })
  },
)
