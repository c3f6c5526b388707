/** How the time to build the record grows with the session. */
import { Conversation, factsOf, type LogEvent, recordBudget, writeRecord } from '../../../../shim/src/internal.ts'
import { count } from '../../numbers.ts'
import { noteText, summarize } from '../../simulator/task.ts'
import { formatTable } from '../../table.ts'
import { cpuClock } from '../clock.ts'
import { conclude, machine } from '../report.ts'
import type { BenchOptions } from '../section.ts'

const STEPS = [300, 3000] as const
const WINDOW_TOKENS = 128_000
/** Ten for a linear cost, and a hundred for a quadratic one. */
const MAX_GROWTH = 15
const SAMPLES = 5
const SAMPLE_MS = 300

function sessionOf(steps: number): LogEvent[] {
  const events: LogEvent[] = []
  let surface: number[] = []
  const add = (type: string, data: object): number => events.push({ type, seq: events.length, data }) - 1
  const textIn = (text: string): object => ({ id: `m${events.length}`, content: [{ type: 'text', text }] })
  for (let step = 0; step < steps; step++) {
    if (step % 10 === 0) {
      add('turn/end', { reason: { kind: 'completed' } })
      add('turn/start', {})
      const said = noteText(step).slice(0, step % 30 === 0 ? 2000 : 100)
      surface.push(add('user/message', { ...textIn(said), role: 'user', source: { kind: 'user' } }))
    }
    const [id, name] = [`call-${step}`, step % 5 === 0 ? 'edit' : 'read']
    const content = [{ type: 'tool-call', id, name, arguments: `{"file_path":"src/part-${step}.ts"}` }]
    surface.push(add('assistant/message', { message: { id, role: 'assistant', content } }))
    surface.push(add('tool/result', { message: { ...textIn(noteText(step)), role: 'tool', toolCallId: id } }))
    if (step % 50 !== 49) continue
    add('compaction/summary', { compactionId: id, shadowedSeqs: surface })
    const source = { kind: 'compact-checkpoint', compactionId: id }
    surface = [add('user/message', { ...textIn(summarize('')), role: 'user', source })]
  }
  return events
}

function measure(steps: number): { ms: number; bytes: number } {
  const events = sessionOf(steps)
  let [ms, record] = [Infinity, '']
  for (let sample = 0; sample < SAMPLES; sample++) {
    const start = cpuClock()
    let runs = 0
    for (; cpuClock() - start < SAMPLE_MS; runs++) {
      record = writeRecord(factsOf(new Conversation(events).entries), { bytes: recordBudget(WINDOW_TOKENS) }) ?? ''
    }
    ms = Math.min(ms, (cpuClock() - start) / runs)
  }
  return { ms, bytes: Buffer.byteLength(record) }
}

export async function run(options: BenchOptions): Promise<boolean> {
  const [short, long] = [measure(STEPS[0]), measure(STEPS[1])]
  const rows = [short, long].map(({ ms, bytes }, at) => [count(STEPS[at] ?? 0), ms.toFixed(1), count(bytes)])
  const growth = long.ms / short.ms
  const target = {
    name: `ten times the steps take at most ${MAX_GROWTH} times as long`,
    measured: `${growth.toFixed(1)} times`,
    holds: growth <= MAX_GROWTH,
  }
  const table = `CPU time on ${machine()}.\n\n${formatTable(['Steps', 'Milliseconds', 'Bytes of record'], rows)}`
  return conclude('record', { table, targets: [target] }, options)
}
