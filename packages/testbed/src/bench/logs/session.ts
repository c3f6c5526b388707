/** Grows a session that stock dsh really wrote into one of any length. */
import { randomUUID } from 'node:crypto'
import { dshEntry, installDir } from '../../dsh/installs.ts'
import { Sandbox } from '../../dsh/sandbox.ts'
import { type LogEvent, readLogEvents, sessionLogFiles } from '../../dsh/session-log.ts'
import { runTaskIn } from '../../scenario.ts'
import { CASES } from '../../simulator/cases.ts'
import { startProvider } from '../../simulator/provider.ts'

interface Event extends LogEvent {
  surfaceOp?: 'append' | { op: 'replace'; start: number; end: number }
  sourceEventSeqs?: number[]
}

/** The events of the task on stock dsh, with a provider that always summarizes. */
export async function recordTask(): Promise<LogEvent[]> {
  using provider = await startProvider(CASES.obedient)
  using sandbox = new Sandbox({ baseURL: provider.baseURL })
  const run = await runTaskIn(sandbox, dshEntry(await installDir('stock')), provider.exchanges)
  if (run.outcome !== 'kept') throw new Error(`stock dsh did not finish the task\n${run.stderr}`)
  return sessionLogFiles(sandbox.home).flatMap(readLogEvents)
}

/** Repeats the task. Each checkpoint replaces the one before it, so the last one hides the whole session. */
export class RepeatedSession {
  readonly header: object = { type: 'session', version: 0, id: randomUUID(), createdAt: Date.now(), cwd: '/project' }
  compactions = 0
  lastCompactionId = ''
  /** Tool results behind the last checkpoint. */
  hiddenResults = 0

  readonly #task: readonly Event[]
  #offset = 0
  #visible: Event[] = []
  #shadowed: number[] = []

  constructor(task: readonly LogEvent[]) {
    this.#task = task
  }

  repeatTask(): LogEvent[] {
    const events = this.#task.filter(({ seq }) => seq !== undefined).map((event) => this.#adopt(event))
    this.#offset = events.at(-1)!.seq + 1
    return events
  }

  #adopt(original: Event): Event {
    const sourceEventSeqs = original.sourceEventSeqs?.map((seq) => seq + this.#offset)
    const event = { ...original, seq: original.seq + this.#offset, data: { ...original.data }, sourceEventSeqs }
    if (event.type === 'compaction/start') {
      this.compactions++
      this.lastCompactionId = randomUUID()
    }
    const compactionId = this.lastCompactionId
    if (event.type.startsWith('compaction/')) event.data.compactionId = compactionId
    if (event.type === 'compaction/summary') {
      const end = (original.data.shadowedSeqs as number[]).at(-1)! + this.#offset
      const hidden = this.#visible.splice(0, this.#visible.findIndex(({ seq }) => seq === end) + 1)
      this.hiddenResults += hidden.filter(({ type }) => type === 'tool/result').length
      this.#shadowed = hidden.map(({ seq }) => seq)
      Object.assign(event.data, { shadowedSeqs: this.#shadowed, shadowedRange: { start: this.#shadowed[0], end } })
    }
    if (event.surfaceOp === 'append') this.#visible.push(event)
    else if (event.surfaceOp) {
      event.surfaceOp = { op: 'replace', start: this.#shadowed[0]!, end: this.#shadowed.at(-1)! }
      event.sourceEventSeqs = [event.seq - 2, event.seq - 1, ...this.#shadowed]
      event.data.source = { ...(event.data.source as object), compactionId }
      this.#visible.unshift(event)
    }
    return event
  }
}
