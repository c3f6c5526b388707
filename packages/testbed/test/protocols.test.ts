/** dsh's real LLM service and adapters, in this process, with every protocol pointed at loopback. */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { zstdDecompressSync } from 'node:zlib'
import * as shim from 'dsh-tool-choice'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { CURRENT_RELEASE, OLD_RELEASE, PATCHED_RELEASES, projectDirFor } from '../src/dsh/hosts.ts'
import { serveOnLoopback } from '../src/simulator/server.ts'

const plain = (body) => body.tool_choice
const typed = (body) => body.tool_choice?.type
const DEEPSEEK = { provider: 'deepseek-official', model: 'stub' }
// Asked about, never called: their credential chains reach other hosts.
const BEDROCK = { provider: 'amazon-bedrock', model: 'amazon.nova-lite-v1:0' }
const VERTEX = { provider: 'google-vertex', model: 'gemini-2.5-flash' }

function routesOf(release) {
  const isOld = release !== CURRENT_RELEASE
  return [
    { api: 'openai-completions', read: plain },
    { api: 'openai-responses', read: plain },
    { api: 'anthropic-messages', read: typed },
    { provider: isOld ? 'azure-openai-responses' : 'azure', model: 'gpt-4.1', read: plain },
    { provider: 'openai-codex', model: isOld ? 'gpt-5.4' : 'gpt-5.5', read: plain, unset: 'auto' },
    { provider: 'mistral', model: 'codestral-latest', read: plain },
    {
      provider: 'google',
      model: 'gemini-2.5-flash',
      read: (body) => body.toolConfig?.functionCallingConfig.mode.toLowerCase(),
    },
    ...(isOld ? [] : [{ provider: 'radius', model: 'balanced', read: (body) => body.options.toolChoice }]),
    { ...DEEPSEEK, read: isOld ? plain : typed },
  ].map((route) => ({ provider: route.api, model: 'stub', ...route }))
}

const tools = [{ name: 'read', description: 'Read a file', parameters: { type: 'object', properties: {} } }]
const message = (role, block) => ({ role, content: [block], source: { kind: 'plugin', plugin: 'test' } })
const question = message('user', { type: 'text', text: 'What does it say?' })

function historyWithCall(release) {
  const [toolCallId, text] = ['call12345', { type: 'text', text: 'file body' }]
  const result =
    release === OLD_RELEASE
      ? message('user', { type: 'tool-result', toolCallId, content: [text] })
      : { ...message('tool', text), toolCallId }
  const call = message('assistant', { type: 'tool-call', id: toolCallId, name: 'read', arguments: '{}' })
  return [question, call, result, question]
}

const bodies = []
const home = mkdtempSync(join(tmpdir(), 'dsh-protocols-'))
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
  vi.stubEnv('DEEPSEEK_BASE_URL', server.origin)
  vi.stubEnv('DSH_HOME', home)
})
afterAll(() => {
  server[Symbol.dispose]()
  rmSync(home, { recursive: true })
})

async function mount(release, kind) {
  const projectDir = await projectDirFor(release, kind)
  const require = createRequire(join(realpathSync(projectDir), 'package.json'))
  const load = (name) => import(pathToFileURL(require.resolve(`@deepseek-ai/${name}`)).href)
  const ctx = new (await load('cordis')).Context()
  await ctx.plugin((await load('dsh-llm')).default)

  const connection = { baseURL: server.origin, apiKeyEnv: 'LOCAL_API_KEY' }
  const providers = [...routesOf(release), BEDROCK, VERTEX]
    .filter(({ provider }) => provider !== DEEPSEEK.provider)
    .map(({ provider, api, model }) => [provider, { ...connection, transport: 'sse', api, models: [{ id: model }] }])
  await ctx.plugin(await load('dsh-llm-pi-ai'), { providers: Object.fromEntries(providers) })
  const [deepseek, models] =
    release !== CURRENT_RELEASE
      ? ['dsh-llm-deepseek', [{ id: 'stub' }]]
      : ['dsh-llm-deepseek-api-key', [{ id: 'stub' }, { id: 'remembers-tools', toolUpdate: 'in-history' }]]
  await ctx.plugin(await load(deepseek), { ...connection, models })
  return { ctx, load, require }
}

async function wireOf(ctx, { provider, model }, fields) {
  const request = Object.freeze({ provider, model, messages: [question], ...fields })
  const chunks = await Array.fromAsync(ctx.llm.stream(request))
  expect(bodies, JSON.stringify(chunks)).toHaveLength(1)
  return bodies.pop()
}

const offersTools = (body) => JSON.stringify(body).includes(tools[0].description)

describe.each(PATCHED_RELEASES)('patched dsh %s', (release) => {
  let ctx
  beforeAll(async () => void ({ ctx } = await mount(release, 'patched')))

  test.each(routesOf(release))('$provider carries the choice in its own form, and only beside tools', async (route) => {
    expect(ctx.llm.supportsToolChoice(route.provider, route.model)).toBe(true)
    const unset = await wireOf(ctx, route, { tools })
    expect(route.read(unset)).toBe(route.unset)
    for (const toolChoice of ['none', 'auto']) {
      const body = await wireOf(ctx, route, { tools, toolChoice })
      expect(route.read(body)).toBe(toolChoice)
      expect(offersTools(body)).toBe(true)
      expect(body.tools).toEqual(unset.tools)
    }
    expect(route.read(await wireOf(ctx, route, { toolChoice: 'none' }))).toBe(route.unset)
    expect(route.read(await wireOf(ctx, route, { tools: [], toolChoice: 'none' }))).toBe(route.unset)
  })

  test('only the OpenAI protocols of a local server are said to keep the cache under none', () => {
    const keeping = routesOf(release).filter(({ provider, model }) => ctx.llm.toolChoiceKeepsCache(provider, model))
    expect(keeping.map(({ provider }) => provider)).toEqual(['openai-completions', 'openai-responses', 'openai-codex'])
    expect(ctx.llm.toolChoiceKeepsCache('openai-completions', 'no-such-model')).toBe(false)
  })

  test.each(routesOf(release))('$provider reports logitBias exactly where it sends it', async (route) => {
    const body = await wireOf(ctx, route, { tools, toolChoice: 'none', logitBias: { 7: -100 } })
    const isSent = route.api === 'openai-completions'
    expect(ctx.llm.supportsLogitBias(route.provider, route.model)).toBe(isSent)
    expect(body.logit_bias).toEqual(isSent ? { 7: -100 } : undefined)
    expect(route.read(body)).toBe('none')
  })

  test('support is reported per route', () => {
    expect(ctx.llm.supportsToolChoice(VERTEX.provider, VERTEX.model)).toBe(true)
    for (const supports of ['supportsToolChoice', 'supportsLogitBias']) {
      expect(ctx.llm[supports](BEDROCK.provider, BEDROCK.model)).toBe(false)
      expect(ctx.llm[supports]('openai-completions', 'no-such-model')).toBe(false)
      expect(ctx.llm[supports]('no-such-provider', 'stub')).toBe(false)
    }
  })
})

test(`on ${CURRENT_RELEASE}, the choice follows the tools that dsh rebuilds from toolHistory`, async () => {
  const { ctx } = await mount(CURRENT_RELEASE, 'patched')
  const fields = { toolChoice: 'none', toolHistory: { tools, updates: [] } }
  const rebuilt = await wireOf(ctx, { ...DEEPSEEK, model: 'remembers-tools' }, fields)
  expect(rebuilt).toMatchObject({ tools: [{ name: 'read' }], tool_choice: { type: 'none' } })
  expect(await wireOf(ctx, DEEPSEEK, fields)).not.toHaveProperty('tool_choice')
})

test(`on ${OLD_RELEASE}, pi-messages, which no setting can select, carries the choice too`, async () => {
  const { ctx, load, require } = await mount(OLD_RELEASE, 'patched')
  const { PiAiAdapter } = await load('dsh-llm-pi-ai')
  const piAi = join(require.resolve('@deepseek-ai/dsh-llm-pi-ai'), '../../../../@earendil-works/pi-ai')
  const { radiusProvider } = await import(pathToFileURL(join(piAi, 'dist/providers/radius.js')).href)
  const route = { provider: 'radius', model: 'stub' }
  const model = { id: 'stub', name: 'stub', provider: 'radius', api: 'pi-messages', input: ['text'] }
  const piProvider = {
    ...radiusProvider({ gateway: server.origin }),
    getModels: () => [{ ...model, baseUrl: server.origin, contextWindow: 16_384 }],
  }
  const profiles = new Map([['radius', { piProvider, configuredMaxTokens: new Map(), streamIdleTimeoutMs: 60_000 }]])
  ctx.llm.registerAdapter(['radius'], new PiAiAdapter({ profiles: () => profiles, resolveApiKey: async () => 'dummy' }))

  expect((await wireOf(ctx, route, { tools, toolChoice: 'none' })).options.toolChoice).toBe('none')
  expect((await wireOf(ctx, route, { toolChoice: 'none' })).options).not.toHaveProperty('toolChoice')
})

describe.each([
  [OLD_RELEASE, 'stock'],
  [OLD_RELEASE, 'half-patched'],
  [OLD_RELEASE, 'patched'],
  [CURRENT_RELEASE, 'unpacked'],
  [CURRENT_RELEASE, 'patched'],
])("another plugin's frozen call, on dsh %s, %s, with the shim", (release, kind) => {
  let ctx
  beforeAll(async () => {
    ;({ ctx } = await mount(release, kind))
    await ctx.plugin(shim)
  })

  test.each(routesOf(release))('$provider', async (route) => {
    const messages = historyWithCall(release)
    const body = await wireOf(ctx, route, { tools, toolChoice: 'none', messages })
    expect(JSON.stringify(body)).toContain('file body')
    expect(shim.supportsToolChoice(ctx.llm, route)).toBe(kind === 'patched')
    expect(offersTools(body)).toBe(kind === 'patched')
    expect(route.read(body)).toBe(kind === 'patched' ? 'none' : route.unset)
    expect(await wireOf(ctx, route, { toolChoice: 'none', messages })).not.toHaveProperty('tools')
  })
})
