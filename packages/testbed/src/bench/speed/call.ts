/** `node call.ts FEATURE SCALE`: calls one feature of the shim once, and prints its result. `DSH_HOME` has the session. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { condense, gate, judge, type Message } from 'dsh-tool-choice'
import {
  Conversation,
  factsOf,
  type LogEvent,
  mask,
  recall,
  recordBudget,
  writeRecord,
} from '../../../../shim/src/internal.ts'
import { findings, SECTION_TITLES, summarize, TASK_PROMPT } from '../../simulator/task.ts'
import { BUDGET } from '../cuts.ts'
import { WINDOW_TOKENS } from './session.ts'
import { fileTexts, repeated, STRAINING_MARKS, STRAINING_OUTPUT } from './texts.ts'
import { startClock } from './usage.js'

const SETTLE_MS = 300

const [feature = '', scaleArgument] = process.argv.slice(2)
const scaled = (usual: number): number => Math.round(usual * Number(scaleArgument))

function sessionEvents(): LogEvent[] {
  return JSON.parse(readFileSync(join(String(process.env.DSH_HOME), 'events.json'), 'utf8')) as LogEvent[]
}

function readStep(text: string, index: number): Message[] {
  const id = `call-${index}`
  return [
    { role: 'assistant', content: [{ type: 'tool-call', id, name: 'read', arguments: `{"file_path":"${index}.ts"}` }] },
    { role: 'tool', toolCallId: id, content: [{ type: 'text', text }] },
  ]
}

/** Each makes its input, and returns the call to time. */
const CALLS: Record<string, () => () => string | undefined> = {
  judge() {
    const text = summarize(TASK_PROMPT, SECTION_TITLES, findings(TASK_PROMPT, scaled(10_000)))
    return () => `ok: ${judge({ content: [{ type: 'text', text }] }).ok}`
  },
  condenser() {
    const text = fileTexts(scaled(4)).join('')
    return () => condense(text, BUDGET)
  },
  'strained-condenser'() {
    const texts = STRAINING_OUTPUT.map((piece) => repeated(piece, scaled(20_000)))
    return () => `texts: ${texts.map((text) => condense(text, BUDGET)).length}`
  },
  'strained-judge'() {
    const texts = STRAINING_MARKS.map((mark) => `## Primary Request\nx${repeated(() => mark, scaled(20_000))}x`)
    return () =>
      `texts: ${texts.map((text) => judge({ content: [{ type: 'text', text }] }, { kind: 'free-form' })).length}`
  },
  gate() {
    const request = { provider: 'local', model: 'stub', messages: fileTexts(scaled(80)).flatMap(readStep) }
    return () => gate(request).messages[0]?.role
  },
  masking() {
    const text = `DATABASE_URL=postgres://app:not-real-4711@db/app\n${fileTexts(scaled(4)).join('')}`
    return () => mask(text).slice(0, 100)
  },
  record() {
    const events = sessionEvents()
    return () => writeRecord(factsOf(new Conversation(events).entries), { bytes: recordBudget(WINDOW_TOKENS) })
  },
  recall() {
    const events = sessionEvents()
    return () => recall(new Conversation(events), 'why did the check of the union type fail', WINDOW_TOKENS).text
  },
}

const call = CALLS[feature]?.()
if (call === undefined) throw new Error(`there is no feature "${feature}"`)
// Node opens it on first use, which must not be timed.
const { stdout } = process
// Node's other threads are still busy with loading the modules.
await sleep(SETTLE_MS)
startClock()
stdout.write(call() ?? '')
