/** Seeded sessions, run with the shim and without. Those that stock dsh never compacts must come out the same. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import * as fc from 'fast-check'
import { test } from 'vitest'
import { hostFor, RELEASES } from '../src/dsh/hosts.ts'
import { Sandbox, shimRow } from '../src/dsh/sandbox.ts'
import { compactionsIn } from '../src/dsh/session-log.ts'
import { startWeb } from '../src/dsh/web.ts'
import { K, refuse, summary } from '../src/simulator/cases/case.ts'
import { startProvider } from '../src/simulator/provider.ts'
import { chineseNoteText, noteText } from '../src/simulator/task.ts'
import { endingOf, openReader } from './reader.ts'

const SESSIONS = process.env.SLOW ? 24 : 12
/** Each waiting session polls its history, which costs more than the turn if many do. */
const SESSIONS_AT_ONCE = 3
/** One right after the test request, and then one every five seconds. */
const MAX_TRIES_IN_A_MINUTE = 13
const RUNS = process.env.SLOW
  ? [1, 2, 3].flatMap((seed) => ['pi-ai', 'deepseek'].map((adapter) => ({ seed, adapter })))
  : [{ seed: 1, adapter: 'pi-ai' }]
const SETTINGS = {
  asShipped: true,
  contextWindow: 256 * K,
  providerSettings: { retryPolicy: { mode: 'normal', maxRetries: 2, backoff: { initialDelayMs: 1 } } },
}

const TEXTS = [
  'Go on with the notes.',
  '请继续阅读文件，然后用中文总结。',
  'Use SHARD_KEY=tenant_id and the sheet 1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms.',
  'Set MAX_TOKEN=200000 and STORAGE_KEY="todos-v2". Never write more than 200000 rows.',
  'It has `password: SecretStr` and `privateKey: Uint8Array`. For today, DB_PASSWORD=Zq8vLm2Rw7Xk.',
]
const FILES = {
  'short.txt': noteText(1, 10),
  'long-enough-to-prune.txt': noteText(2, 130),
  'chinese.txt': chineseNoteText(3, 60),
  'settings.txt': TEXTS.join('\n'),
}
/** dsh itself takes none of these for an overflow. */
const ERROR_MESSAGES = [
  'model not loaded',
  "Invalid 'tools[3].description': string too long. Expected at most 1024, got 1100.",
  'Invalid model: mistral-large-2407',
  'The request is too large to be logged; context size unknown',
  '输入内容过长或包含敏感内容',
  'Запрос слишком большой',
]
const STATUSES = [400, 400, 401, 402, 403, 404, 408, 413, 422, 429, 500, 502, 503, 504]
const BROKEN_STREAMS = [
  { text: 'The file says', filtered: true },
  { text: 'The file says', overloaded: true },
  { text: 'The file says', hang: true, drop: true },
  { overloaded: true },
]

/** How many tries of a step fail, given a roll of 0 to 99 for each try. */
const FAILED_TRIES = {
  passing: ([roll]) => 1 + (roll % 3),
  lasting: () => Infinity,
  'every other request': () => 1,
  'by chance': (rolls) => [...rolls, 99].findIndex((roll) => roll >= 70),
}

/** What a reply reports. The spike stays under dsh's trigger. */
const USAGE = {
  true: (input, cached) => ({ reports: { inputTokens: input, cachedTokens: cached } }),
  spike: (_, cached) => ({ reports: { inputTokens: 150_000, cachedTokens: cached } }),
  zero: () => ({ reports: { inputTokens: 0, cachedTokens: 0, outputTokens: 0 } }),
  missing: () => ({ omitsUsage: true }),
  'cache counted twice': (input, cached) => ({ reports: { inputTokens: input + cached, cachedTokens: cached } }),
  'cache left out': (input, cached) => ({ reports: { inputTokens: input - cached, cachedTokens: 0 } }),
}

const oneOf = (values) => fc.constantFrom(...values)
const listOf = (item, minLength, maxLength) => fc.array(item, { minLength, maxLength, size: 'max' })
const refusals = fc.tuple(oneOf(STATUSES), oneOf(ERROR_MESSAGES)).map((error) => refuse(...error))
const steps = fc.record({
  text: oneOf(TEXTS),
  file: oneOf(Object.keys(FILES)),
  rolls: listOf(fc.nat(99), 8, 8),
  hasOddUsage: fc.boolean(),
})
const faults = fc.record({
  answer: refusals,
  pattern: oneOf(Object.keys(FAILED_TRIES)),
  firstStep: fc.nat(4),
  stepCount: oneOf([1, 3, 9]),
  refusesTestRequest: oneOf([false, false, true]),
})
const scripts = fc.record({
  turns: listOf(fc.record({ text: oneOf(TEXTS), steps: listOf(steps, 2, 3) }), 2, 3),
  faults: listOf(faults, 1, 2),
  isUsageAlwaysOdd: fc.boolean(),
})

/** Kinds of usage and broken streams are dealt out in turn, so that even a dozen sessions have each of them. */
async function sessionsFor(seed) {
  const sampled = await fc.sample(scripts, { seed, numRuns: SESSIONS, unbiased: true })
  const kinds = Object.keys(USAGE)
  return sampled.map((script, session) => {
    const [first, ...others] = script.faults
    const answer = BROKEN_STREAMS[session % 12] ?? first.answer
    return { ...script, faults: [{ ...first, answer }, ...others], usage: kinds[session % kinds.length] }
  })
}

/** Each message names the step that comes next, so that a request says where it stands, whatever was sent before it. */
const tagOf = (session, turn, step) => `<${session}.${turn}.${step}>`
const tagIn = ({ prompt }) => prompt.match(/<\d+\.\d+\.\d+>/g)?.at(-1)

/** What the provider does at each step, by its tag. */
function planOf(sessions) {
  const plan = new Map()
  for (const [session, script] of sessions.entries()) {
    let position = 0
    for (const [turn, { steps }] of script.turns.entries()) {
      for (const [step, { text, file, rolls, hasOddUsage }] of steps.entries()) {
        const fault = script.faults.find(
          (each) => position >= each.firstStep && position < each.firstStep + each.stepCount,
        )
        const call = step < steps.length - 1 ? { name: 'read', arguments: { file_path: file } } : undefined
        plan.set(tagOf(session, turn + 1, step + 1), {
          session,
          fault,
          failedTries: fault ? FAILED_TRIES[fault.pattern](rolls) : 0,
          reply: { text: `${text} ${tagOf(session, turn + 1, step + 2)}`, call },
          usage: hasOddUsage || script.isUsageAlwaysOdd ? script.usage : 'true',
        })
        position++
      }
    }
  }
  return plan
}

/** Tools count as a constant, so that the recall tool changes no figure. */
function usageFor({ body: { messages } }, kind) {
  const count = (part) => 7000 + Math.ceil(Buffer.byteLength(JSON.stringify(part)) / 3)
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant')
  return USAGE[kind](count(messages), lastReply < 0 ? 0 : count(messages.slice(0, lastReply)))
}

function isTestRequest({ body }) {
  const { content } = body.messages.find(({ role }) => role === 'user')
  return JSON.stringify(content).includes('The earlier conversation is left out. Go on.')
}

/** No output and no throttling. A dropped connection counts, because the client may lose the text that came before it. */
const isSuspect = ({ error, text, drop }) => (text === undefined || drop === true) && error?.status !== 429

/**
 * The answer depends on the step and on the number of the try, which test requests do not count towards.
 *
 * The border with a real overflow: a suspect error that has not passed by itself in this session, on four tries of a
 * request whose test request is answered. Nothing tells that from an overflow, so there the test request fails too.
 */
function answerBy(plan) {
  const tries = new Map()
  const passed = new Set()
  return (request) => {
    const tag = tagIn(request)
    if (!plan.has(tag)) return { text: 'This is not in the script.' }
    const { session, fault, failedTries, reply, usage } = plan.get(tag)
    const error = JSON.stringify([session, fault?.answer])
    if (isTestRequest(request)) {
      const isAtBorder = failedTries >= 4 && isSuspect(fault.answer) && !passed.has(error)
      return isAtBorder || fault?.refusesTestRequest ? { ...fault.answer, text: undefined } : { text: 'Going on.' }
    }
    tries.set(tag, (tries.get(tag) ?? 0) + 1)
    if (tries.get(tag) <= failedTries) return { ...fault.answer, ...usageFor(request, usage) }
    if (failedTries > 0 && !fault.answer.drop) passed.add(error)
    return { ...reply, ...usageFor(request, usage) }
  }
}

/** All sessions, in one `dsh web`. Resolves to the log and the requests of each. */
async function run(sessions, plan, settings, plugins) {
  using provider = await startProvider({ ...settings, answerMain: answerBy(plan), answerCompaction: summary })
  using sandbox = new Sandbox({ ...settings, baseURL: provider.baseURL, plugins })
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(sandbox.cwd, name), text)
  await using web = await startWeb(sandbox, await hostFor(settings.release))
  const play = async ({ turns }, session) => {
    const id = await web.createSession()
    for (const [turn, { text }] of turns.entries()) await web.prompt(id, `${text} ${tagOf(session, turn + 1, 1)}`)
    const requests = provider.exchanges.filter(
      (each) => each.kind !== 'other' && tagIn(each)?.startsWith(`<${session}.`),
    )
    return { session, events: await web.history(id), requests }
  }
  const results = []
  const queue = sessions.entries()
  const work = async () => {
    for (const [session, script] of queue) results[session] = await play(script, session)
  }
  await Promise.all(Array.from({ length: SESSIONS_AT_ONCE }, work))
  return results
}

const isRecall = (tool) => (tool.function ?? tool).name === 'recall_history'

/** Without the recall tool, nor the log and the plugin list that the current DeepSeek adapter sends beside the prompt. */
const bodyOf = ({ raw }) => ({
  ...raw,
  tools: raw.tools?.filter((tool) => !isRecall(tool)),
  dsh_session_log: undefined,
  dsh_plugin_packages: undefined,
})

/**
 * Where dsh gives up on a suspect error, the shim may send one test request, and repeat the very same main request
 * until it has been sent twice. If the test is answered, it repeats it for a minute. Returns those requests.
 */
function addedByShim({ session, events, requests }) {
  const retried = events
    .filter(({ type }) => type === 'llm/retry')
    .map(({ data }) => tagOf(session, data.turn, data.step))
  const mains = requests.filter(({ kind }) => kind === 'main')
  return [...Map.groupBy(mains, tagIn)].flatMap(([tag, [first, ...later]]) => {
    if (!isSuspect(first.answer)) return []
    const byDsh = 1 + retried.filter((each) => each === tag).length
    const tries = [first, ...later.filter((each) => JSON.stringify(bodyOf(each)) === JSON.stringify(bodyOf(first)))]
    const test = later.filter(isTestRequest).slice(0, 1)
    const whileWaiting = test[0]?.answer.text === undefined ? 0 : MAX_TRIES_IN_A_MINUTE
    return [...test, ...tries.slice(byDsh, Math.max(byDsh, 2) + whileWaiting)]
  })
}

/**
 * A fault may end during the shim's added tries. The shim then goes on where stock's turn would have ended, which harms
 * nobody. So that the rest can be compared, stock meets that fault shortened by those tries.
 */
function planForStock(plan, added) {
  const shortened = new Map(plan)
  const addedTries = added.filter((request) => !isTestRequest(request))
  for (const [tag, tries] of Map.groupBy(addedTries, tagIn)) {
    const step = plan.get(tag)
    if (tries.at(-1).answer.text !== step.reply.text) continue
    shortened.set(tag, { ...step, failedTries: step.failedTries - tries.length })
  }
  return shortened
}

/** Without what differs between any two runs: ids, times, the sandbox's folder and the port. */
function stable(value) {
  return JSON.stringify(value)
    .replace(/[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|call_[\da-f]{8}/g, 'ID')
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+/g, 'TIME')
    .replace(/dsh-sandbox-\w+|127\.0\.0\.1:\d+/g, 'PLACE')
}

const HISTORY_EVENT = /^(?:\w+\/message|tool\/|compaction\/|turn\/end)/

/** What the two runs must agree on, as lines of text. */
function viewOf({ session, events, requests }, added) {
  const prolonged = new Set(added.map(tagIn))
  const history = events.filter(({ type }) => HISTORY_EVENT.test(type))
  const usage = events.flatMap(({ type, data }) => {
    const tag = tagOf(session, data.turn, data.step)
    if (type === 'assistant/message') return [[tag, data.usage]]
    // The log also holds the usage of failed tries, of which a prolonged step has more.
    if (prolonged.has(tag)) return []
    return (data.stream ?? [data]).flatMap(({ chunk }) => (chunk?.type === 'usage' ? [[tag, chunk.usage]] : []))
  })
  const sent = requests.filter((request) => !added.includes(request))
  return {
    history: history.map(({ type, data }) => stable([type, { ...data, usage: undefined, stream: undefined }])),
    usage: usage.map(stable),
    requests: sent.map((each) => stable([tagIn(each), bodyOf(each)])),
  }
}

/** The first line of each part that differs, cut down to the place. A whole request is too long to read. */
function differences(stock, shim) {
  return Object.keys(stock).flatMap((part) => {
    const index = [...stock[part], undefined].findIndex((line, at) => line !== shim[part][at])
    if (index < 0) return []
    const [expected = '', actual = ''] = [stock[part][index], shim[part][index]]
    const column = expected.split('').findIndex((character, at) => character !== actual[at])
    const cut = (line) =>
      column < 80 ? line.slice(0, 200) : `${line.slice(0, 30)}…${line.slice(column - 40, column + 120)}`
    return { part, stock: cut(expected), shim: cut(actual) }
  })
}

test.concurrent.for(RELEASES.flatMap((release) => RUNS.map((each) => ({ release, ...each }))))(
  'dsh $release on $adapter, seed $seed: history, logged usage and main requests are those of stock dsh',
  { timeout: 500_000 },
  async ({ release, adapter, seed }, { expect }) => {
    const settings = { ...SETTINGS, release, adapter }
    const sessions = await sessionsFor(seed)
    const plan = planOf(sessions)
    const withShim = await run(sessions, plan, settings, [shimRow()])
    const added = withShim.map(addedByShim)
    const stock = await run(sessions, planForStock(plan, added.flat()), settings, [])

    for (const [session, { turns, faults, usage }] of sessions.entries()) {
      const label = `session ${session}, usage ${usage}, faults ${JSON.stringify(faults)}`
      const { events, requests } = stock[session]
      expect(
        events.filter(({ type }) => type.startsWith('compaction/')),
        label,
      ).toEqual([])
      expect(requests.length, label).toBeGreaterThanOrEqual(turns.length)
      expect(withShim[session].requests[0].raw.tools.some(isRecall), label).toBe(true)
      const views = [stock, withShim].map((each) => viewOf(each[session], added[session]))
      expect.soft(differences(...views), label).toEqual([])
    }
  },
)

const healthyTurns = listOf(fc.record({ steps: fc.nat(7), pauseMs: oneOf([0, 0, 400]) }), 9, 9)

/** Replies take a moment, so that a request beside one would show. */
async function runHealthy(release, turns, hidesCache, plugins) {
  const answerCompaction = (request) => ({ ...summary(request), after: sleep(300) })
  await using chat = await openReader(release, { answerCompaction, hidesCache, plugins, asShipped: false })
  let events
  for (const { steps, pauseMs } of turns) {
    events = await chat.read(steps)
    await sleep(pauseMs)
  }
  const requests = chat.exchanges.filter(({ kind }) => kind !== 'other')
  const overlaps = requests.flatMap(({ kind, beside }) =>
    beside.filter((other) => other.kind !== 'other').map((other) => [kind, other.kind]),
  )
  const saved = compactionsIn(events).filter(({ error }) => error === undefined)
  return { ending: endingOf(events), overlaps, saved: saved.length, asked: chat.summaries().length }
}

test.concurrent.for(
  RELEASES.flatMap((release) => (process.env.SLOW ? [1, 2] : [1]).map((seed) => ({ release, seed }))),
)(
  'dsh $release, seed $seed: in a healthy session that compacts, no request overlaps another or lacks a compaction',
  async ({ release, seed }, { expect }) => {
    const [turns] = await fc.sample(healthyTurns, { seed, numRuns: 1, unbiased: true })
    for (const plugins of [[], [shimRow()]]) {
      const run = await runHealthy(release, turns, seed === 2, plugins)
      expect(run.saved).toBeGreaterThan(0)
      expect(run).toEqual({ ending: 'completed', overlaps: [], saved: run.asked, asked: run.saved })
    }
  },
)
