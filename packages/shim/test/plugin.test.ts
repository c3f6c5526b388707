import { expect, test } from 'vitest'
import * as shim from '../src/index.ts'
import { compactionRequest, deepFreeze, user } from './fixtures.ts'
import { chunksOf, formOf, GOOD, inTurn, startHost } from './host.ts'

const drain = (host, request) => Array.fromAsync(host.ctx.llm.stream(request))

test.each([
  ['a main request', { purpose: undefined }],
  ['a title request', { purpose: 'session-title' }],
  ['toolChoice auto', { purpose: undefined, toolChoice: 'auto' }],
  ["a fork's own toolChoice", { purpose: undefined, toolChoice: { type: 'any' } }],
  ['an engine that wants its summary as a call', { messages: [user('Summarize by calling the `read` tool.')] }],
])('%s passes through untouched', async (_, fields) => {
  const host = await startHost(() => ({ call: true }), { supported: false })
  const request = deepFreeze(compactionRequest(fields))
  expect(await drain(host, request)).toEqual(chunksOf({ call: true }))
  expect(host.requests).toHaveLength(1)
  expect(host.requests[0]).toBe(request)
  expect(host.lines).toEqual([])
})

test.each([
  [true, 'none'],
  [false, 'gate'],
])("another plugin's frozen `none` call is not judged or rerouted (supported: %s)", async (supported, form) => {
  const host = await startHost(() => ({ text: 'Yes.' }), { supported, config: { reroute: { 'local/stub': 'other' } } })
  const request = deepFreeze(compactionRequest({ purpose: undefined, toolChoice: 'none' }))
  expect(await drain(host, request)).toEqual(chunksOf({ text: 'Yes.' }))
  expect(host.requests.map((sent) => [formOf(sent), sent.model])).toEqual([[form, 'stub']])
})

test('a frozen compaction request works', async () => {
  const host = await startHost(() => GOOD)
  const chunks = await drain(host, deepFreeze(compactionRequest({ toolChoice: 'none' })))
  expect(chunks.at(-1).reason.kind).toBe('stop')
})

test('other listeners see each attempt once, and their reroute reaches the log', async () => {
  const host = await startHost(inTurn({ call: true }))
  let seen = 0
  host.ctx.on('llm/stream', (request, next) => {
    seen++
    request.model = 'theirs'
    return next()
  })
  const request = compactionRequest()
  await drain(host, request)
  expect([seen, request.model]).toEqual([2, 'theirs'])
})

test('a second mount acts once, and unloading leaves nothing behind', async () => {
  const host = await startHost(() => GOOD)
  const globals = Reflect.ownKeys(globalThis)
  const second = await host.ctx.plugin(shim, { strategy: 'gate' })
  await host.compact()
  await second.dispose()
  await host.compact()
  await host.fiber.dispose()
  await host.compact()
  expect(host.takeForms()).toEqual(['gate', 'none', 'plain'])
  expect(host.lines).toHaveLength(2)
  const listeners = Object.entries(host.ctx.events._hooks).filter(([event]) => !event.startsWith('internal/'))
  expect(listeners.flatMap(([, hooks]) => hooks)).toEqual([])
  expect(Reflect.ownKeys(globalThis)).toEqual(globals)
})

test('detection is false wherever the adapter cannot say yes', () => {
  const route = { provider: 'local', model: 'stub' }
  const throws = () => JSON.parse('')
  for (const llm of [{}, { supportsToolChoice: throws }]) expect(shim.supportsToolChoice(llm, route)).toBe(false)
})
