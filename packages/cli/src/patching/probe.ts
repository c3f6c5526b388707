/**
 * The child process behind `patch --try`. It loads an install's packages with the patched text in place of what is on
 * disk, and sends one request through each adapter to a server of its own on loopback.
 */
import { once } from 'node:events'
import { createServer } from 'node:http'
import module from 'node:module'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { fileURLToPath, pathToFileURL } from 'node:url'
import type * as Cordis from '@deepseek-ai/cordis'
import type * as Llm from '@deepseek-ai/dsh-llm'
import { messageOf } from '../errors.ts'

export interface ProbeInput {
  packages: { name: string; dir: string }[]
  /** The folder of each package that dsh loads, by name. */
  loaded: Record<string, string>
  /** Patched text, by path. */
  sources: Record<string, string>
}

interface Adapter {
  provider: string
  /** The package that mounts it, in releases where it is no plugin itself. */
  mountedBy?: string
  config: (baseURL: string) => unknown
}

const apiKeyEnv = 'PROBE_API_KEY'
const model = 'probe'
const ADAPTERS: Record<string, Adapter | undefined> = {
  '@deepseek-ai/dsh-llm-deepseek': {
    provider: 'deepseek-official',
    mountedBy: '@deepseek-ai/dsh-llm-deepseek-api-key',
    config: (baseURL) => ({ baseURL, apiKeyEnv }),
  },
  '@deepseek-ai/dsh-llm-pi-ai': {
    provider: 'probe',
    config: (baseURL) => {
      const models = [{ id: model, contextWindow: 16_384, maxTokens: 64 }]
      return { providers: { probe: { api: 'openai-completions', baseURL, apiKeyEnv, models } } }
    },
  },
}

function importFrom<T>(dir: string, name: string): Promise<T> {
  return import(pathToFileURL(module.createRequire(join(dir, 'package.json')).resolve(name)).href)
}

async function checkAdapter(name: string, dir: string, { provider, config }: Adapter): Promise<void> {
  const bodies: { tool_choice?: string | { type?: string } }[] = []
  const server = createServer(async (request, response) => {
    bodies.push((await json(request)) as object)
    response.writeHead(400).end('{}')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  Object.assign(process.env, { [apiKeyEnv]: 'probe', DEEPSEEK_BASE_URL: baseURL })

  const { Context } = await importFrom<typeof Cordis>(dir, '@deepseek-ai/cordis')
  const llm = await importFrom<typeof Llm>(dir, '@deepseek-ai/dsh-llm')
  const ctx = new Context()
  await ctx.plugin(llm.default)
  await ctx.plugin(await importFrom<Cordis.Plugin>(dir, name), config(baseURL))
  const messages = [llm.createUserMessage({ content: [{ type: 'text', text: 'Hello' }], source: { kind: 'user' } })]
  const tools = [{ name: 'probe', description: 'Does nothing.', parameters: { type: 'object', properties: {} } }]
  for await (const _ of ctx.llm.stream({ provider, model, messages, tools, toolChoice: 'none' })) continue

  const sent = bodies[0]?.tool_choice
  if ((typeof sent === 'object' ? sent.type : sent) !== 'none') {
    throw new Error(bodies.length === 0 ? 'it sent no request' : 'its request has no tool_choice "none"')
  }
  if (!ctx.llm.supportsToolChoice(provider, model)) throw new Error('it does not declare that it supports toolChoice')
}

function fail(reason: string): never {
  console.error(reason.replace(/\s+/g, ' '))
  process.exit(1)
}

if (!module.registerHooks) fail(`the check needs Node 22.19 or later, as dsh does, and this is ${process.version}`)
const { packages, loaded, sources } = (await json(process.stdin)) as ProbeInput
module.registerHooks({
  load(url, context, next) {
    const source = url.startsWith('file:') ? sources[fileURLToPath(url)] : undefined
    return source === undefined ? next(url, context) : { ...next(url, context), source }
  },
})
for (const { name, dir } of packages) {
  const adapter = ADAPTERS[name]
  const plugin = adapter?.mountedBy && loaded[adapter.mountedBy] ? adapter.mountedBy : name
  const check = adapter ? checkAdapter(plugin, plugin === name ? dir : loaded[plugin]!, adapter) : importFrom(dir, name)
  await check.catch((error: unknown) => fail(`${name}: ${messageOf(error)}`))
}
process.stdout.write('passed\n', () => process.exit(0))
