import { AsyncResource } from 'node:async_hooks'
import { expect, test } from 'vitest'
import * as shim from '../src/index.ts'
import { compactionRequest, deepFreeze, SUMMARY, user } from './fixtures.ts'
import { chunksOf, formOf, GOOD, inTurn, startHost, USAGE } from './host.ts'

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
  [false, 'gated'],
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

const rebuilt = ({ provider, model, messages, tools, maxTokens, purpose }) => ({
  provider,
  model,
  messages,
  tools,
  maxTokens,
  purpose,
})
/** Runs work outside the caller's chain of calls, as a queue does. */
const detached = AsyncResource.bind((work) => work())

test.each([
  ['field by field', (request) => ({ ...rebuilt(request), sessionId: request.sessionId }), (work) => work()],
  [
    'under a session id of its own',
    (request) => ({ ...rebuilt(request), sessionId: crypto.randomUUID() }),
    (work) => work(),
  ],
  ['from a queue, as a deep copy', (request) => structuredClone(rebuilt(request)), detached],
])('a plugin that sends the request again %s causes no recursion', async (_, copy, run) => {
  for (const prepend of [false, true]) {
    const host = await startHost(inTurn({ call: true }))
    const own = new WeakSet()
    async function* resend(request) {
      const again = copy(request)
      own.add(again)
      yield* await run(() => drain(host, again))
    }
    host.ctx.on('llm/stream', (request, next) => (own.has(request) ? next() : resend(request)), { prepend })
    const { text } = await host.compact({ sessionId: 's' })
    expect(host.requests).toHaveLength(2)
    expect(text.match(/<session-record>/g)).toHaveLength(1)
  }
})

const brokenGoal = { operation: 'create', goal: { objective: 7, phase: 'complete' } }
const JUNK = { text: 'Let me check the file.', call: true }

test("a fault in the shim's own code falls back to dsh's request, whose reply is judged", async () => {
  const host = await startHost(inTurn(JUNK))
  host.session.requestHeader = () => JSON.parse('{')
  expect(await host.compact({ sessionId: 's' })).toMatchObject({ text: '', finish: { kind: 'error' } })
  expect((await host.compact({ sessionId: 's' })).text).toBe(SUMMARY)
  expect(host.takeForms()).toEqual(['cached', 'cached'])
  expect(host.lines).toEqual([expect.stringContaining('internal error')])
})

test.each([
  ['requestHeader', (host) => delete host.session.requestHeader],
  ['deriveMessages', (host) => delete host.session.deriveMessages],
  ['estimateMessage', (host) => host.ctx.provide('tokenMeter', { measure: () => ({}) })],
])('a dsh without the method %s costs neither the judge nor the retries', async (_, deprive) => {
  const host = await startHost(inTurn(JUNK))
  deprive(host)
  expect((await host.compact({ sessionId: 's' })).blocks[0].text).toBe(SUMMARY)
  expect(host.lines.join('')).not.toContain('internal error')
})

test.each([
  ['the log', (host) => Object.defineProperty(host.session, 'events', { get: () => JSON.parse('') })],
  ['the record', (host) => host.session.events.push({ type: 'goal/change', seq: 0, data: brokenGoal })],
])('a fault in %s costs neither the judge nor the retries', async (_, damage) => {
  const host = await startHost(inTurn(JUNK))
  damage(host)
  expect((await host.compact({ sessionId: 's' })).blocks[0].text).toBe(SUMMARY)
  expect(host.lines).toContainEqual(expect.stringContaining('internal error'))
})

test('no reply gets by because another listener threw', async () => {
  const host = await startHost(inTurn(JUNK))
  const stop = host.ctx.on('llm/stream', () => stop() && JSON.parse(''))
  expect(await host.compact({ sessionId: 's' })).toMatchObject({ text: '', finish: { kind: 'error' } })
  expect((await host.compact({ sessionId: 's' })).blocks[0].text).toBe(SUMMARY)
})

test.each([undefined, 's', 'another'])('a compaction of session %s is judged beside one of ours', async (sessionId) => {
  const slow = Promise.withResolvers()
  const host = await startHost(inTurn(slow.promise, JUNK))
  const first = host.compact({ sessionId: 's' })
  await expect.poll(() => host.requests).toHaveLength(1)
  expect((await host.compact({ sessionId })).blocks[0].text).toBe(SUMMARY)
  slow.resolve(GOOD)
  expect((await first).blocks[0].text).toBe(SUMMARY)
})

test('a reply that is dropped before the provider counts it adds nothing to the usage', async () => {
  async function* endlessCall() {
    for (;;) yield { type: 'tool-call-delta', index: 0, id: 'id', name: 'read', argumentsDelta: ' ' }
  }
  const host = await startHost(inTurn(endlessCall()))
  expect((await host.compact()).usage).toEqual(USAGE)
})

test('a bad option is warned of in one line, and the others apply', async () => {
  const host = await startHost(() => GOOD, { config: { strategy: 'gate', toolResultMaxChar: 5, quiet: 'loud' } })
  expect(host.lines).toEqual([
    expect.stringMatching(/toolResultMaxChar.*Write toolResultMaxChars.*quiet.*true or false/),
  ])
  await host.compact()
  expect(host.takeForms()).toEqual(['gated'])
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
  expect(host.takeForms()).toEqual(['gated', 'none', 'cached'])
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
